/* A label's intervals or a timer's events, seen alike: what `req[slowest 5%]` picks from. */
#pragma once

#include <regex.h>

#include "profile/profile.h"

#define TIMER_PREFIX "timer:"

/* One of the two is set. The pointers last until the profile is next refreshed. */
struct instances {
    const struct label *label;
    const struct profile_timer *timer;
};

struct instance {
    int64_t start_ns;
    int64_t stop_ns;     /* LABEL_OPEN while open */
    int64_t duration_ns; /* without a timer's pauses; -1 while open */
    uint32_t thread;     /* a timer's, or NO_ID */
    int32_t pid, tid;    /* what a label's interval is confined to, or 0 */
    /* Where a paused timer ran. With a count of 0 it covers all from start to stop. */
    const struct profile_stretch *stretches;
    size_t stretch_count;
};

/* A label of that name, else a timer; `timer:NAME` means the timer. Suggests a name on failure. */
bool instances_find(const struct profile *profile, const char *name, struct instances *found,
                    struct error *error);
const char *instances_name(const struct instances *instances);
size_t instances_count(const struct instances *instances);

/* By start time, from 0. */
static inline struct instance instances_get(const struct instances *instances, size_t index)
{
    if (instances->label) {
        const struct label_interval *interval = &instances->label->intervals.items[index];
        int64_t duration_ns =
            interval->stop_ns == LABEL_OPEN ? -1 : interval->stop_ns - interval->start_ns;
        return (struct instance){interval->start_ns, interval->stop_ns, duration_ns, NO_ID,
                                 interval->pid,      interval->tid};
    }
    struct profile_event event = profile_event_at(instances->timer, index);
    return (struct instance){
        .start_ns = event.start_ns,
        .stop_ns = event.stop_ns,
        .duration_ns = event.value,
        .thread = event.thread,
        .stretches =
            event.stretch_count ? instances->timer->stretches.items + event.first_stretch : NULL,
        .stretch_count = event.stretch_count,
    };
}

bool instance_covers_thread(const struct instance *instance, const struct profile *profile,
                            uint32_t thread);

/* What stands between the brackets. A zeroed selector picks everything. */
struct selector {
    enum {
        SELECT_ALL,
        SELECT_NUMBERS,
        SELECT_DURATIONS,
        SELECT_SLOWEST,
        SELECT_FASTEST,
        SELECT_TEXTS
    } kind;
    /* Numbers (from 1) or durations: both ends included. */
    int64_t lowest, highest;
    /* Slowest and fastest: a count, or else billionths of a percent. */
    int64_t amount;
    bool percent;
    regex_t *pattern; /* of texts; owned */
};

/* `3`, `2..5`, `>20ms`, `slowest 5%`, `fastest 10`, `~ "^GET"` */
bool selector_parse(const char *text, struct selector *selector, struct error *error);
void selector_free(struct selector *selector);
/* How many of `count` closed intervals are the slowest or the fastest that it asks for. */
size_t selector_amount(const struct selector *selector, size_t count);

struct index_list {
    ARRAY_OF(size_t);
};

/* Fills `picked` with indexes for instances_get, ascending. */
void selector_pick(const struct selector *selector, const struct instances *instances,
                   struct index_list *picked);
/* Adds to `picked` from index `from` on, for a selector of all, of numbers or of durations. */
void selector_pick_from(const struct selector *selector, const struct instances *instances,
                        size_t from, struct index_list *picked);
