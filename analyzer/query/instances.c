#include "query/instances.h"

#include <string.h>
#include <strings.h>

#include "base/suggestion.h"

/* An exact match, or else the only one that differs in case alone. */
static const struct profile_timer *find_timer(const struct profile *profile, const char *name)
{
    const struct profile_timer *similar = NULL;
    size_t similar_count = 0;
    array_each (timer, &profile->timers) {
        if (timer->record.kind != TIMER_TIMER || strcasecmp(timer->record.name, name) != 0)
            continue;
        if (strcmp(timer->record.name, name) == 0)
            return timer;
        similar = timer;
        similar_count++;
    }
    return similar_count == 1 ? similar : NULL;
}

static bool explain_unknown(const struct profile *profile, const char *name, bool timer_only,
                            struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; !timer_only && i < profile->labels->count; i++)
        suggestion_offer(&suggestion, profile->labels->items[i].name);
    array_each (timer, &profile->timers) {
        if (timer->record.kind == TIMER_TIMER)
            suggestion_offer(&suggestion, timer->record.name);
        else if (strcmp(timer->record.name, name) == 0)
            return error_set(
                error, "\"%.200s\" is a %s, which covers no time; only labels and timers select",
                name, timer->record.kind == TIMER_DELTA ? "delta" : "probe");
    }
    error_set(error, "there is no %s named \"%.200s\"", timer_only ? "timer" : "label or timer",
              name);
    if (suggestion.best)
        return suggestion_append(&suggestion, error);
    return error_append(
        error, timer_only ? "; the timers view lists them"
                          : "; the labels and timers views list them, and er_label makes a label");
}

bool instances_find(const struct profile *profile, const char *name, struct instances *found,
                    struct error *error)
{
    bool timer_only = strncmp(name, TIMER_PREFIX, strlen(TIMER_PREFIX)) == 0;
    const char *bare = name + (timer_only ? strlen(TIMER_PREFIX) : 0);
    *found = (struct instances){.label = timer_only ? NULL : label_set_find(profile->labels, bare)};
    if (!found->label)
        found->timer = find_timer(profile, bare);
    return found->label || found->timer || explain_unknown(profile, bare, timer_only, error);
}

const char *instances_name(const struct instances *instances)
{
    return instances->label ? instances->label->name : instances->timer->record.name;
}

size_t instances_count(const struct instances *instances)
{
    return instances->label ? instances->label->intervals.count : instances->timer->events.count;
}

bool instance_covers_thread(const struct instance *instance, const struct profile *profile,
                            uint32_t thread)
{
    if (instance->thread != NO_ID)
        return instance->thread == thread;
    struct thread_id id = profile->threads.items[thread].id;
    return (!instance->pid || instance->pid == id.pid) &&
           (!instance->tid || instance->tid == id.tid);
}
