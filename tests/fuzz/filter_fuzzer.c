/* What users type: filters, selectors, times, sizes, markers and the words of a command. */
#include "base/quantity.h"
#include "commands/words.h"
#include "experiment/labels/label_command.h"
#include "fuzz/harness.h"
#include "fuzz/viewing.h"

static void try_quantities(const char *text)
{
    struct error error = {0};
    int64_t value, again;
    if (quantity_parse_time(text, &value, &error))
        REQUIRE(quantity_parse_time(quantity_time(value).text, &again, &error) && again == value);
    if (quantity_parse_duration(text, &value, &error))
        REQUIRE(value >= 0 && value <= QUANTITY_MAX_NS && *quantity_duration(value).text);
    if (quantity_parse_size(text, &value, &error))
        REQUIRE(value >= 0 && *quantity_size(value).text);
    if (quantity_parse_integer(text, INT64_MIN, INT64_MAX, &value, &error))
        REQUIRE(*quantity_count(value).text);

    struct label_command command = {.name = "load"};
    if (label_command_add_marker(&command, text, &error))
        label_command_check(&command, &error);
    label_command_free(&command);
}

static void try_selector(const struct profile *profile, const char *text)
{
    struct error error = {0};
    struct selector selector;
    struct instances instances;
    struct index_list picked = {0};
    if (!selector_parse(text, &selector, &error))
        return;
    REQUIRE(instances_find(profile, "query", &instances, &error));
    selector_pick(&selector, &instances, &picked);
    selector_free(&selector);
    array_each (index, &picked)
        REQUIRE(*index < instances_count(&instances));
    array_free(&picked);
}

static void try_filter(const struct profile *profile, const char *text)
{
    struct error error = {0};
    struct selection *selection = selection_create(profile, text, &error);
    if (!selection) {
        REQUIRE(*error.message);
        return;
    }
    REQUIRE(selection->cpu.count <= profile->total_samples);
    struct interval_set times = {0};
    selection_times(selection, &times);
    array_free(&times);
    selection_wait_ns(selection);
    selection_interval_count(selection);
    selection_destroy(selection);

    struct selection_scope *scope = selection_scope_create(text, &error);
    REQUIRE(scope);
    selection_scope_wants(scope, profile, 0, profile->duration_ns);
    selection_scope_destroy(scope);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memory_substring((const char *)data, size);
    try_quantities(text);
    try_selector(viewing_example(), text);
    try_filter(viewing_example(), text);
    struct words words = {0};
    words_split(text, &words, &(struct error){0});
    words_free(&words);
    free(text);
    return 0;
}
