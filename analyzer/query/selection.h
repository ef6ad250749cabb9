/* What a filter keeps of a profile: the input of every view. */
#pragma once

#include "profile/profile.h"
#include "query/filter.h"
#include "query/instances.h"
#include "query/interval_set.h"

struct selection {
    const struct profile *profile;
    const char *filter; /* its text; "" keeps everything */
    enum metric metric; /* of all the weights here: CPU time, unless from selection_of_metric */
    struct weight cpu;  /* of all that is kept */
    uint64_t truncated; /* samples among those */
    /* By stack id: what was kept with exactly that stack. As long as the profile's `stacks`. */
    ARRAY(struct weight) stacks;
    ARRAY(struct weight) threads; /* by thread id */
    ARRAY(uint64_t) kept;         /* a bit for each sample: see selection_keeps */
    bool by_stack_or_cpu;         /* some term is about stacks or CPUs */
    bool by_name;                 /* some term is a label or a timer */
    bool only_estimates;          /* set in a copy, for stack_weights_of to leave out all else */
    bool without_idle;            /* likewise, to leave idle waits out of wall time */
    struct selection_state *state;
};

/* Parses `filter` (NULL is "") and applies it. An unknown name is an error.
 * The profile must outlive the selection. */
struct selection *selection_create(const struct profile *profile, const char *filter,
                                   struct error *error);
void selection_destroy(struct selection *selection);

/* Must follow each refresh of the profile before the selection is read again. It folds only what
 * is new where it can. If a name has gone, it fails and leaves the selection empty but readable. */
bool selection_update(struct selection *selection, struct error *error);

/* The same filter, applied to the samples of a metric. For CPU and wall time that is `selection`
 * itself. Worked out on first use, owned by `selection`, and valid until its next update. */
const struct selection *selection_of_metric(const struct selection *selection, enum metric metric);

static inline const struct profile_samples *selection_samples(const struct selection *selection)
{
    return profile_samples_of(selection->profile, selection->metric);
}

static inline bool selection_keeps(const struct selection *selection, size_t sample)
{
    return selection->kept.items[sample / 64] >> (sample % 64) & 1;
}

/* A span of one thread, clipped to what the filter keeps. */
struct span_piece {
    int64_t start_ns, stop_ns;
    uint32_t thread;
    uint32_t stack;
    enum thread_state state;         /* never THREAD_ABSENT */
    const struct profile_span *span; /* the whole of it */
};

/* The length of the span that it is a piece of. */
static inline int64_t span_piece_whole_ns(const struct profile *profile,
                                          const struct span_piece *piece)
{
    const struct profile_thread *thread = &profile->threads.items[piece->thread];
    return profile_span_end_ns(profile, thread, (size_t)(piece->span - thread->spans.items)) -
           piece->span->start_ns;
}

/* Visits, in time order, what is kept of a thread's spans within [start_ns, stop_ns).
 * A span is on no CPU, and matches no stack term unless it is a wait with a stack: so
 * under `by_stack_or_cpu`, take running time from the samples. */
void selection_each_span(const struct selection *selection, uint32_t thread, int64_t start_ns,
                         int64_t stop_ns,
                         void (*visit)(void *context, const struct span_piece *piece),
                         void *context);

/* By stack id, the blocked and preempted time that is kept; STACK_EMPTY holds what is unplaced.
 * Worked out on first use, and valid until the next update. */
const int64_t *selection_wait_ns(const struct selection *selection);

/* Whether an event that starts at that time on that thread passes.
 * Terms about stacks or CPUs leave events alone. */
bool selection_keeps_event(const struct selection *selection, uint32_t thread, int64_t start_ns);
/* The same for an interval, on any thread that it covers. */
bool selection_keeps_instance(const struct selection *selection, const struct instance *instance);

/* By process id, whether any of its threads could pass at some time, for the caller to free. */
bool *selection_processes(const struct selection *selection);

/* Fills `times` with the stretches, within the experiment, in which anything could be kept. */
void selection_times(const struct selection *selection, struct interval_set *times);
/* The number of intervals of the labels and timers that the filter selects (not those that it
 * excludes), counting the ones of which something is kept. */
size_t selection_interval_count(const struct selection *selection);
/* A sentence, for the caller to free, on the first term that asks for a rank, a CPU or an interval
 * where there is none. NULL if no term does. */
char *selection_doubt(const struct selection *selection);

/* For profile_options, to read only the segments that a filter can keep something of:
 * `{.wanted = selection_scope_wants, .context = scope}`. NULL if the filter is malformed. */
struct selection_scope *selection_scope_create(const char *filter, struct error *error);
void selection_scope_destroy(struct selection_scope *scope);
bool selection_scope_wants(void *scope, const struct profile *profile, int64_t first_ns,
                           int64_t last_ns);
