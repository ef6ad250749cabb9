#include "proc/counter_event.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/array.h"
#include "base/suggestion.h"

enum { MAX_RAW_DIGITS = 16 };

static const struct counter_event known_events[] = {
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 4},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 4},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 1},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 1},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 1},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 1},
};

static bool find_event(const char *name, struct counter_event *event, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(known_events); i++) {
        *event = known_events[i];
        if (strcmp(name, event->name) == 0)
            return true;
        suggestion_offer(&suggestion, known_events[i].name);
    }
    size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (digits && digits <= MAX_RAW_DIGITS && !name[1 + digits]) {
        *event = (struct counter_event){"", PERF_TYPE_RAW, strtoull(name + 1, NULL, 16), 1};
        memcpy(event->name, name, 1 + digits);
        return true;
    }
    error_malformed(error, "no event \"%.80s\"; there are ", name);
    for (size_t i = 0; i < COUNT_OF(known_events); i++)
        error_append(error, "%s, ", known_events[i].name);
    error_append(error, "and raw ones such as r01c4");
    return suggestion_append(&suggestion, error);
}

static bool add_event(struct counter_events *events, const char *name, struct error *error)
{
    struct counter_event event;
    if (!find_event(name, &event, error))
        return false;
    for (unsigned i = 0; i < events->count; i++)
        if (strcmp(events->items[i].name, name) == 0)
            return true;
    if (events->count == COUNTER_EVENTS_MAX)
        return error_malformed(error, "at most %d events can be sampled", COUNTER_EVENTS_MAX);
    events->items[events->count++] = event;
    return true;
}

bool counter_events_parse(struct counter_events *events, const char *list, struct error *error)
{
    char *copy = memory_string(list);
    bool valid = true;
    for (char *rest = copy; valid && rest;)
        valid = add_event(events, strsep(&rest, ","), error);
    free(copy);
    return valid;
}
