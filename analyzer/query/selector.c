/* The selectors of instances.h: what stands between a name's brackets. */
#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/id_map.h"
#include "base/quantity.h"
#include "base/times.h"
#include "query/instances.h"
#include "query/pattern.h"

#define WHOLE_IN_BILLIONTHS (100 * NS_PER_SECOND)

static char *trim(char *text)
{
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text + strspn(text, " \t\r\n");
}

static bool parse_amount(char *text, struct selector *selector, struct error *error)
{
    size_t length = strlen(text);
    selector->percent = length && text[length - 1] == '%';
    if (!selector->percent)
        return quantity_parse_integer(text, 1, INT64_MAX, &selector->amount, error) ||
               error_append(error,
                            "; give a count or a percentage, as in `slowest 10` or `slowest 5%%`");
    text[length - 1] = '\0';
    /* Seconds to nanoseconds is the same exact scaling as percent to billionths. */
    return (!strchr(text, ':') && quantity_parse_time(trim(text), &selector->amount, error) &&
            selector->amount > 0 && selector->amount <= WHOLE_IN_BILLIONTHS) ||
           error_malformed(error, "\"%.80s%%\" is not a percentage above 0 and up to 100", text);
}

static bool parse_comparison(char *text, struct selector *selector, struct error *error)
{
    bool or_equal = text[1] == '=';
    int64_t ns;
    if (!quantity_parse_duration(trim(text + 1 + or_equal), &ns, error))
        return false;
    *selector = *text == '>' ? (struct selector){SELECT_DURATIONS, ns + !or_equal, INT64_MAX}
                             : (struct selector){SELECT_DURATIONS, 0, ns - !or_equal};
    return true;
}

static bool parse_number(char *text, int64_t *number, struct error *error)
{
    text = trim(text);
    return !*text || quantity_parse_integer(text, 1, INT64_MAX, number, error) ||
           error_malformed(error,
                           "\"%.80s\" is no interval's number; they count from 1, and durations "
                           "are compared as in [>20ms]",
                           text);
}

static bool parse_numbers(char *text, struct selector *selector, struct error *error)
{
    *selector = (struct selector){SELECT_NUMBERS, 1, INT64_MAX};
    char *dots = strstr(text, "..");
    if (dots)
        *dots = '\0';
    if (!parse_number(text, &selector->lowest, error) ||
        !parse_number(dots ? dots + 2 : text, &selector->highest, error))
        return false;
    return selector->lowest <= selector->highest ||
           error_malformed(error, "the range of intervals is reversed; put the lower number first");
}

/* The quotes may be left out, since a shell or the prompt will often have taken them. */
static bool parse_pattern(const char *text, struct selector *selector, struct error *error)
{
    *selector = (struct selector){SELECT_TEXTS};
    struct buffer unquoted = {0};
    bool quoted = *text == '"' || *text == '\'';
    const char *end = quoted ? pattern_unquote(text, true, &unquoted) : "";
    if (!*text || !end || *end)
        error_malformed(error, "one regular expression must follow ~, as in [~ \"^GET /cart\"]");
    else
        selector->pattern = pattern_compile(quoted ? buffer_text(&unquoted) : text, error);
    buffer_free(&unquoted);
    return selector->pattern;
}

static bool parse(char *text, struct selector *selector, struct error *error)
{
    static const size_t word_length = sizeof "slowest" - 1;
    bool slowest = strncmp(text, "slowest", word_length) == 0;
    if (slowest || strncmp(text, "fastest", word_length) == 0) {
        *selector = (struct selector){slowest ? SELECT_SLOWEST : SELECT_FASTEST};
        return parse_amount(trim(text + word_length), selector, error);
    }
    if (*text == '~')
        return parse_pattern(trim(text + 1), selector, error);
    if (*text == '<' || *text == '>')
        return parse_comparison(text, selector, error);
    if (isdigit((unsigned char)*text) || strncmp(text, "..", 2) == 0)
        return parse_numbers(text, selector, error);
    return error_malformed(error,
                           "\"%.80s\" selects no intervals; write 3, 2..5, >20ms, slowest 5%%, "
                           "fastest 10 or ~ \"TEXT\"",
                           text);
}

bool selector_parse(const char *text, struct selector *selector, struct error *error)
{
    *selector = (struct selector){0};
    char *copy = memory_string(text);
    bool parsed = parse(trim(copy), selector, error);
    free(copy);
    return parsed;
}

void selector_free(struct selector *selector)
{
    pattern_destroy(selector->pattern);
    selector->pattern = NULL;
}

size_t selector_amount(const struct selector *selector, size_t count)
{
    if (!selector->percent)
        return MIN(count, (size_t)selector->amount);
    return (size_t)(((__int128)count * selector->amount + WHOLE_IN_BILLIONTHS - 1) /
                    WHOLE_IN_BILLIONTHS);
}

/* Durations are negated for SELECT_SLOWEST, so that the lowest always win. Ties go to the earlier.
 */
static void pick_by_rank(const struct selector *selector, const struct instances *instances,
                         struct index_list *picked)
{
    int64_t sign = selector->kind == SELECT_SLOWEST ? -1 : 1;
    ARRAY(int64_t) keys = {0};
    for (size_t i = 0; i < instances_count(instances); i++) {
        int64_t duration_ns = instances_get(instances, i).duration_ns;
        if (duration_ns >= 0)
            array_push(&keys, sign * duration_ns);
    }
    size_t wanted = selector_amount(selector, keys.count);
    assert(wanted <= keys.count);
    array_sort(&keys, times_compare);
    size_t ties = 0;
    while (ties < wanted && keys.items[wanted - 1 - ties] == keys.items[wanted - 1])
        ties++;
    for (size_t i = 0; picked->count < wanted; i++) {
        int64_t duration_ns = instances_get(instances, i).duration_ns;
        int order = COMPARE(sign * duration_ns, keys.items[wanted - 1]);
        if (duration_ns < 0 || order > 0 || (order == 0 && !ties))
            continue;
        ties -= order == 0;
        array_push(picked, i);
    }
    array_free(&keys);
}

/* The expression runs once for each distinct text. A timer has none. */
static void pick_by_text(const regex_t *pattern, const struct label *label,
                         struct index_list *picked)
{
    struct id_map matches = {0};
    for (size_t i = 0; label && i < label->intervals.count; i++) {
        const char *text = label->intervals.items[i].text;
        uint32_t match = id_map_get(&matches, (uintptr_t)text);
        if (match == NO_ID)
            id_map_put(&matches, (uintptr_t)text,
                       match = pattern_matches(pattern, text ? text : ""));
        if (match)
            array_push(picked, i);
    }
    id_map_free(&matches);
}

void selector_pick_from(const struct selector *selector, const struct instances *instances,
                        size_t from, struct index_list *picked)
{
    for (size_t i = from, count = instances_count(instances); i < count; i++) {
        int64_t value = selector->kind == SELECT_DURATIONS ? instances_get(instances, i).duration_ns
                                                           : (int64_t)i + 1;
        if (selector->kind == SELECT_ALL ||
            (value >= selector->lowest && value <= selector->highest))
            array_push(picked, i);
    }
}

void selector_pick(const struct selector *selector, const struct instances *instances,
                   struct index_list *picked)
{
    picked->count = 0;
    if (selector->kind == SELECT_SLOWEST || selector->kind == SELECT_FASTEST)
        pick_by_rank(selector, instances, picked);
    else if (selector->kind == SELECT_TEXTS)
        pick_by_text(selector->pattern, instances->label, picked);
    else
        selector_pick_from(selector, instances, 0, picked);
}
