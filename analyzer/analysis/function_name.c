#include "analysis/function_name.h"

#include <string.h>

#include "analysis/cxx_name.h"
#include "analysis/fold.h"
#include "base/file.h"
#include "base/suggestion.h"

enum match { MATCH_NONE, MATCH_LAST_SCOPES, MATCH_BARE, MATCH_WHOLE };

const char *function_name(const struct profile *profile, uint32_t function)
{
    return function == FUNCTION_UNPLACED ? "[unplaced]" : profile->functions.items[function].name;
}

const char *function_object_name(const struct profile *profile, uint32_t function)
{
    return function == FUNCTION_UNPLACED
               ? ""
               : profile->objects.items[profile->functions.items[function].object].name;
}

void function_add_bare_name(struct buffer *out, const char *name)
{
    cxx_name_add(out, name, (struct cxx_name_cuts){.parameters = true});
}

static const char *bare_name(struct buffer *scratch, const char *name)
{
    scratch->count = 0;
    function_add_bare_name(scratch, name);
    return buffer_text(scratch);
}

static enum match match_name(const char *name, const char *typed, struct buffer *scratch)
{
    if (strcmp(name, typed) == 0)
        return MATCH_WHOLE;
    const char *bare = bare_name(scratch, name);
    size_t length = strlen(typed);
    if (scratch->count < length || strcmp(bare + scratch->count - length, typed) != 0)
        return MATCH_NONE;
    if (scratch->count == length)
        return MATCH_BARE;
    return strchr(":.", bare[scratch->count - length - 1]) ? MATCH_LAST_SCOPES : MATCH_NONE;
}

/* `place` is a binary, a file-local function's source file, or an overload's parameters. A script's
 * function has `FILE:LINE`, of which the file is enough. */
static bool lies_in(const struct profile *profile, uint32_t function, const char *place)
{
    const char *scope = profile->functions.items[function].scope;
    if (!place || strcmp(function_object_name(profile, function), place) == 0)
        return true;
    const char *file = scope ? file_base_name(scope) : "";
    size_t length = strlen(place);
    return scope && strncmp(file, place, length) == 0 && (!file[length] || file[length] == ':');
}

/* The name is the first `length` bytes of `typed`. */
static void find_best_matches(const struct profile *profile, const char *typed, size_t length,
                              const char *place, struct function_list *found)
{
    char *name = memory_substring(typed, length);
    struct buffer scratch = {0};
    enum match best = MATCH_LAST_SCOPES;
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        enum match match = MATCH_NONE;
        const char *known;
        for (size_t i = 0; (known = profile_function_name_at(&profile->functions.items[id], i));
             i++) {
            enum match one = match_name(known, name, &scratch);
            match = MAX(match, one);
        }
        if (match < best || !lies_in(profile, id, place))
            continue;
        if (match > best)
            found->count = 0;
        best = match;
        array_push(found, id);
    }
    buffer_free(&scratch);
    free(name);
}

static uint32_t hottest(const struct selection *selection, const struct function_list *functions)
{
    uint32_t best = functions->items[0];
    if (functions->count == 1)
        return best;
    struct stack_weights weights = stack_weights_of(selection, METRIC_CPU);
    struct function_weight *sums = fold_functions(&weights);
    array_each (function, functions)
        if (sums[*function].total.value > sums[best].total.value)
            best = *function;
    free(sums);
    stack_weights_free(&weights);
    return best;
}

static bool refuse(const struct profile *profile, const char *typed, struct error *error)
{
    struct suggestion suggestion = {.typed = typed};
    struct buffer scratch = {0};
    ARRAY(char *) names = {0};
    array_each (function, &profile->functions) {
        array_push(&names, memory_string(bare_name(&scratch, function->name)));
        suggestion_offer(&suggestion, *array_last(&names));
    }
    error_set(error, "no function \"%.200s\" was sampled", typed);
    if (!suggestion.best)
        error_append(error, "; the functions view lists those that were");
    suggestion_append(&suggestion, error);
    array_each (name, &names)
        free(*name);
    array_free(&names);
    buffer_free(&scratch);
    return false;
}

bool function_find(const struct selection *selection, const char *typed, uint32_t *function,
                   struct error *error)
{
    struct function_list found = {0};
    const char *at = strrchr(typed, '@'), *parameters = strrchr(typed, '(');
    find_best_matches(selection->profile, typed, strlen(typed), NULL, &found);
    if (!found.count && at)
        find_best_matches(selection->profile, typed, (size_t)(at - typed), at + 1, &found);
    if (!found.count && parameters)
        find_best_matches(selection->profile, typed, (size_t)(parameters - typed), parameters,
                          &found);
    if (!found.count)
        return refuse(selection->profile, typed, error);
    *function = hottest(selection, &found);
    array_free(&found);
    return true;
}
