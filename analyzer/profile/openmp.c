/* A worker's stack does not say who launched its region, but the master's does. So each sample and
 * wait of a master is a sighting of it, and a worker at some moment is grafted by the sightings
 * just before and after. If those are in other regions, as when regions are shorter than the
 * sampling period, the nearest sightings in the worker's own region decide. Where the two name
 * different callers, one that is very near is taken as an estimate, and otherwise the worker stays
 * as it is. */
#include "profile/openmp.h"

#include "base/clock.h"
#include "base/search.h"
#include "profile/openmp_stacks.h"
#include "profile/tables.h"

/* While recording: how old a sighting may be, and how long a worker waits for the next one. */
#define MEMORY_NS (5 * NS_PER_SECOND)
#define PATIENCE_NS NS_PER_SECOND
enum { NEAR_PERIODS = 2, MOST_SPANS = 32 };

struct master_sighting {
    uint32_t thread;
    uint32_t key; /* what it is sorted by within its thread: NO_ID, or `region` */
    int64_t time_ns;
    uint32_t launch; /* or STACK_EMPTY */
    uint32_t region; /* a function, or NO_ID */
};

struct openmp_role {
    bool is_worker, is_master;
    uint32_t next_master; /* of its process, or NO_ID */
};

struct openmp {
    struct openmp_stacks stacks;
    ARRAY(struct openmp_role) roles; /* by thread */
    struct id_map first_masters;     /* by process */
    ARRAY(struct master_sighting) sightings;
    int64_t pending_ns; /* the earliest worker that a later sighting may yet place */
};

enum certainty { NO_ANSWER, BY_REGION, BY_MOMENT };

struct graft {
    enum certainty certainty;
    uint32_t launch; /* STACK_EMPTY where the sightings disagree */
    uint32_t master; /* NO_ID if several fit */
    bool estimated;
};

bool openmp_is_loaded(const struct profile *profile)
{
    array_each (object, &profile->objects)
        if (openmp_stacks_is_runtime_object(object))
            return true;
    return false;
}

void openmp_free(struct profile *profile)
{
    struct openmp *openmp = profile->loader->openmp;
    if (!openmp)
        return;
    openmp_stacks_free(&openmp->stacks);
    array_free(&openmp->roles);
    id_map_free(&openmp->first_masters);
    free(openmp);
}

static bool is_estimate(const struct profile *profile, uint32_t stack)
{
    return profile->stack_marks.items[stack] & MARK_ESTIMATED;
}

static struct openmp_stack read_stack(struct openmp *openmp, uint32_t stack)
{
    struct profile *profile = openmp->stacks.profile;
    struct profile_stack twin = profile->stacks.items[stack];
    return openmp_stacks_read(
        &openmp->stacks,
        is_estimate(profile, stack) ? tables_stack(profile, twin.parent, twin.location) : stack);
}

/* A sample, or a span in which the thread does not run. */
struct thread_moment {
    uint32_t thread;
    uint32_t *stack;
    int64_t start_ns, stop_ns;
    int64_t *changed_ns;
};

static void each_moment(struct openmp *openmp, int64_t from_ns,
                        void (*visit)(struct openmp *openmp, struct thread_moment moment))
{
    struct profile *profile = openmp->stacks.profile;
    struct profile_change *change = &profile->loader->change;
    for (enum metric metric = METRIC_WALL; metric < profile->metrics.count; metric++) {
        const struct profile_samples *samples = profile_samples_of(profile, metric);
        for (size_t i = profile_samples_at(samples, from_ns); i < samples->count; i++)
            if (samples->stack[i] >= ROOT_COUNT)
                visit(openmp, (struct thread_moment){samples->thread[i], &samples->stack[i],
                                                     samples->time_ns[i], samples->time_ns[i],
                                                     &change->samples_ns});
    }
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        struct profile_thread *thread = &profile->threads.items[id];
        for (size_t i = profile_span_at(thread, from_ns); i < thread->spans.count; i++)
            if (thread->spans.items[i].stack >= ROOT_COUNT)
                visit(openmp, (struct thread_moment){id, &thread->spans.items[i].stack,
                                                     thread->spans.items[i].start_ns,
                                                     profile_span_end_ns(profile, thread, i),
                                                     &change->spans_ns});
    }
}

static void find_role(struct openmp *openmp, struct thread_moment moment)
{
    struct openmp_stack stack = read_stack(openmp, *moment.stack);
    struct openmp_role *role = &openmp->roles.items[moment.thread];
    if (role->is_worker || role->is_master)
        return;
    role->is_worker = stack.of_worker;
    role->is_master = !stack.of_worker && stack.launch;
    if (role->is_master) {
        uint32_t process = openmp->stacks.profile->threads.items[moment.thread].process;
        role->next_master = id_map_get(&openmp->first_masters, process);
        id_map_put(&openmp->first_masters, process, moment.thread);
    }
}

static void add_sighting(struct openmp *openmp, struct master_sighting sighting)
{
    array_push(&openmp->sightings, sighting);
    sighting.key = sighting.region;
    if (sighting.launch && sighting.region != NO_ID)
        array_push(&openmp->sightings, sighting);
}

static void sight_master(struct openmp *openmp, struct thread_moment moment)
{
    const struct profile *profile = openmp->stacks.profile;
    if (!openmp->roles.items[moment.thread].is_master ||
        profile->stack_marks.items[*moment.stack] & (MARK_ESTIMATED | MARK_TRUNCATED))
        return;
    struct openmp_stack stack = read_stack(openmp, *moment.stack);
    uint32_t region = stack.region != NO_ID
                          ? stack.region
                          : openmp_stacks_region_of(&openmp->stacks, stack.launch);
    struct master_sighting sighting = {moment.thread, NO_ID, moment.start_ns, stack.launch,
                                       openmp_stacks_function(profile, region)};
    add_sighting(openmp, sighting);
    sighting.time_ns = moment.stop_ns;
    if (moment.stop_ns > moment.start_ns)
        add_sighting(openmp, sighting);
}

static int compare_sightings(const void *left, const void *right)
{
    const struct master_sighting *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
           : a->key != b->key     ? COMPARE(a->key, b->key)
                                  : COMPARE(a->time_ns, b->time_ns);
}

/* Either may be NULL. */
struct sighting_pair {
    const struct master_sighting *before, *after;
};

static struct sighting_pair find_neighbours(const struct openmp *openmp,
                                            struct master_sighting wanted)
{
    const struct master_sighting *all = openmp->sightings.items;
    size_t count = openmp->sightings.count,
           at = search_first(i, count, compare_sightings(&all[i], &wanted) >= 0);
    return (struct sighting_pair){
        at && all[at - 1].thread == wanted.thread && all[at - 1].key == wanted.key ? &all[at - 1]
                                                                                   : NULL,
        at < count && all[at].thread == wanted.thread && all[at].key == wanted.key ? &all[at]
                                                                                   : NULL};
}

/* For how long the master ran between that time and the sighting, since off the CPU it stays where
 * it is. Beyond a few switches, all the time counts. */
static int64_t distance_ns(const struct profile *profile, const struct master_sighting *sighting,
                           int64_t time_ns)
{
    if (!sighting)
        return INT64_MAX;
    const struct profile_thread *master = &profile->threads.items[sighting->thread];
    int64_t from_ns = MIN(time_ns, sighting->time_ns), to_ns = MAX(time_ns, sighting->time_ns),
            ns = to_ns - from_ns;
    size_t first = profile_span_at(master, from_ns);
    for (size_t i = first; i < MIN(master->spans.count, first + MOST_SPANS) &&
                           master->spans.items[i].start_ns < to_ns;
         i++)
        if (master->spans.items[i].state >= THREAD_PREEMPTED)
            ns -= MAX(MIN(profile_span_end_ns(profile, master, i), to_ns) -
                          MAX(master->spans.items[i].start_ns, from_ns),
                      0);
    return ns;
}

static const struct master_sighting *nearer(const struct profile *profile,
                                            struct sighting_pair pair, int64_t time_ns)
{
    return distance_ns(profile, pair.before, time_ns) < distance_ns(profile, pair.after, time_ns)
               ? pair.before
               : pair.after;
}

/* Two calls in one function are one caller. */
static bool have_same_callers(const struct profile *profile, uint32_t a, uint32_t b)
{
    for (; a != b; a = profile->stacks.items[a].parent, b = profile->stacks.items[b].parent)
        if (a == STACK_EMPTY || b == STACK_EMPTY ||
            profile_stack_leaf(profile, a)->function != profile_stack_leaf(profile, b)->function)
            return false;
    return true;
}

static bool may_run(const struct master_sighting *sighting, uint32_t region)
{
    return sighting && sighting->launch &&
           (region == NO_ID || sighting->region == NO_ID || sighting->region == region);
}

static struct graft ask_master(struct openmp *openmp, uint32_t master, uint32_t region,
                               int64_t time_ns)
{
    const struct profile *profile = openmp->stacks.profile;
    struct sighting_pair pair =
        find_neighbours(openmp, (struct master_sighting){master, NO_ID, time_ns});
    const struct profile_stream *stream =
        &profile->streams.items[profile->threads.items[master].stream];
    if (!pair.after && stream->recording && stream->end_ns - time_ns < PATIENCE_NS) {
        openmp->pending_ns = MIN(openmp->pending_ns, time_ns);
        return (struct graft){BY_MOMENT};
    }
    struct sighting_pair in_region =
        region == NO_ID
            ? (struct sighting_pair){0}
            : find_neighbours(openmp, (struct master_sighting){master, region, time_ns});
    /* A region that the master never runs is a task, or nested: it belongs to whatever is running.
     */
    if (!in_region.before && !in_region.after)
        region = NO_ID;
    struct graft graft = {BY_MOMENT, .master = master};
    bool is_between = may_run(pair.before, region) && may_run(pair.after, region);
    if (!is_between && region != NO_ID) {
        graft.certainty = may_run(nearer(profile, pair, time_ns), region) ? BY_MOMENT : BY_REGION;
        pair = in_region;
    }
    const struct master_sighting *nearest = nearer(profile, pair, time_ns);
    if (!may_run(nearest, region))
        return (struct graft){NO_ANSWER};
    bool agree = pair.before && pair.after
                     ? have_same_callers(profile, pair.before->launch, pair.after->launch) &&
                           (region != NO_ID || pair.before->region == pair.after->region)
                     : region != NO_ID;
    if (agree || distance_ns(profile, nearest, time_ns) / NEAR_PERIODS <= stream->header.period_ns)
        graft.launch = nearest->launch;
    graft.estimated = !agree;
    return graft;
}

/* Of a process's masters, those that are surest must agree. */
static struct graft find_graft(struct openmp *openmp, struct thread_moment moment, uint32_t region)
{
    const struct profile *profile = openmp->stacks.profile;
    struct graft best = {NO_ANSWER};
    for (uint32_t master =
             id_map_get(&openmp->first_masters, profile->threads.items[moment.thread].process);
         master != NO_ID; master = openmp->roles.items[master].next_master) {
        struct graft graft = ask_master(openmp, master, region,
                                        moment.start_ns + (moment.stop_ns - moment.start_ns) / 2);
        if (graft.certainty > best.certainty) {
            best = graft;
        } else if (graft.certainty == best.certainty) {
            best.master = NO_ID;
            best.launch =
                have_same_callers(profile, best.launch, graft.launch) ? best.launch : STACK_EMPTY;
        }
    }
    return best;
}

static void set_master(struct profile *profile, uint32_t id, uint32_t master)
{
    struct profile_thread *worker = &profile->threads.items[id];
    if (worker->master != NO_ID || master == NO_ID || master == id)
        return;
    worker->master = master;
    profile->worker_count++;
    /* The master's timers now select the worker's past too. */
    profile->loader->change.samples_ns = MIN(profile->loader->change.samples_ns, worker->first_ns);
}

static void rewrite(struct openmp *openmp, struct thread_moment moment)
{
    struct profile *profile = openmp->stacks.profile;
    struct openmp_stack stack = read_stack(openmp, *moment.stack);
    struct graft graft = {.launch = stack.launch};
    if (stack.of_worker) {
        struct graft found =
            find_graft(openmp, moment, openmp_stacks_function(profile, stack.region));
        if (found.launch)
            set_master(profile, moment.thread, found.master);
        graft = stack.launch ? graft : found;
    }
    uint32_t shown =
        graft.launch ? openmp_stacks_join(&openmp->stacks, graft.launch, stack) : stack.shown;
    if (is_estimate(profile, *moment.stack) || (graft.launch && graft.estimated))
        shown = tables_estimated_stack(profile, shown);
    if (shown != *moment.stack)
        *moment.changed_ns = MIN(*moment.changed_ns, moment.start_ns);
    *moment.stack = shown;
}

static struct openmp *find_runtime(struct profile *profile)
{
    struct profile_loader *loader = profile->loader;
    for (; !loader->openmp && loader->functions_without_openmp < profile->functions.count;
         loader->functions_without_openmp++) {
        if (!openmp_stacks_is_runtime(profile,
                                      &profile->functions.items[loader->functions_without_openmp]))
            continue;
        loader->openmp = memory_zeroed(1, sizeof *loader->openmp);
        loader->openmp->stacks.profile = profile;
    }
    return loader->openmp;
}

bool openmp_settle(struct profile *profile)
{
    struct openmp *openmp = find_runtime(profile);
    if (!openmp)
        return false;
    const struct profile_change *change = &profile->loader->change;
    int64_t from_ns = MIN(MIN(change->samples_ns, change->spans_ns), openmp->pending_ns);
    openmp->pending_ns = INT64_MAX;
    array_resize(&openmp->roles, profile->threads.count);
    each_moment(openmp, from_ns, find_role);
    each_moment(openmp, from_ns - MEMORY_NS, sight_master);
    array_sort(&openmp->sightings, compare_sightings);
    each_moment(openmp, from_ns, rewrite);
    array_free(&openmp->sightings);
    return true;
}
