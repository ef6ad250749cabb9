/* The label journal. Each line gets its checksum, unless it begins with a space. */
#include "experiment/labels/journal_record.h"
#include "fuzz/harness.h"
#include "fuzz/viewing.h"

static void add_line(struct buffer *journal, struct cursor line)
{
    struct buffer record = {0};
    buffer_add(&record, line.next, cursor_left(&line));
    if (cursor_u8(&line) == ' ')
        buffer_add_byte(&record, '\n');
    else
        journal_record_finish(&record);
    buffer_add(journal, record.items, record.count);
    buffer_free(&record);
}

static void read_into(struct label_model *model, const char *bytes, size_t length)
{
    char *copy = memory_copy(bytes, length);
    REQUIRE(label_model_read(model, copy, length) == length);
    label_model_publish(model);
    free(copy);
}

static void require_same(const struct label *one, const struct label *other)
{
    REQUIRE(strcmp(one->name, other->name) == 0 && strcmp(one->comment, other->comment) == 0);
    REQUIRE(one->intervals.count == other->intervals.count);
    REQUIRE(one->resolution_ns == other->resolution_ns);
    for (size_t i = 0; i < one->intervals.count; i++) {
        const struct label_interval *interval = &one->intervals.items[i];
        const struct label_interval *twin = &other->intervals.items[i];
        REQUIRE(memcmp(interval, twin, offsetof(struct label_interval, text)) == 0);
        REQUIRE(strcmp(interval->text ? interval->text : "", twin->text ? twin->text : "") == 0);
        REQUIRE(interval->start_ns >= (i ? interval[-1].start_ns : 0));
        REQUIRE(interval->start_ns <= interval->stop_ns);
    }
}

static void view(const struct label_set *labels, unsigned choices)
{
    static const char *const views[] = {"labels", "why", "diff", "waits"};
    struct profile *profile = viewing_example();
    profile->labels = labels;
    const char *filter = labels->count ? labels->items[0].name : "";
    struct selection *selection = selection_create(profile, filter, &(struct error){0});
    if (selection) {
        viewing_show(selection, views[choices % COUNT_OF(views)], choices / COUNT_OF(views));
        selection_destroy(selection);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* One who follows the journal line by line must end up with what a latecomer reads. */
    struct label_model follower = {0}, latecomer = {0};
    struct buffer journal = {0};
    for (struct cursor input = cursor_over(data, size); cursor_left(&input);) {
        size_t start = journal.count;
        add_line(&journal, harness_take_until(&input, "\n"));
        read_into(&follower, journal.items + start, journal.count - start);
    }
    read_into(&latecomer, journal.items, journal.count);
    REQUIRE(follower.set.count == latecomer.set.count);
    for (size_t i = 0; i < follower.set.count; i++)
        require_same(&follower.set.items[i], &latecomer.set.items[i]);
    view(&latecomer.set, (unsigned)size);
    label_model_free(&follower);
    label_model_free(&latecomer);
    buffer_free(&journal);
    return 0;
}
