#include "analysis/overview.h"

#include "analysis/idleness.h"
#include "analysis/saturating.h"
#include "base/id_map.h"

/* Each is one part in so many: of the first place, for another to be named; of one CPU, below which
 * a process is idle; and of the busiest thread or the run, for a wait in the background. */
enum { NOTABLE_PLACE = 20, IDLE_PART = 100, BACKGROUND_PART = 10 };

struct place_sums {
    ARRAY_OF(struct overview_place);
    struct id_map ids;
};

static void add_place(struct place_sums *sums, struct overview_place place)
{
    uint64_t key =
        id_map_key(place.for_lock ? NO_ID : place.function, place.under << 1 | place.blocked);
    uint32_t id = id_map_get(&sums->ids, key);
    if (id == NO_ID) {
        id_map_put(&sums->ids, key, (uint32_t)sums->count);
        array_push(sums, place);
    } else {
        saturating_add(&sums->items[id].ns, place.ns);
    }
}

static void add_running(struct overview *overview, struct place_sums *places,
                        const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct own_call *by_stack = call_site_own_calls(profile, selection->stacks.count);
    for (uint32_t id = STACK_EMPTY + 1; id < selection->stacks.count; id++) {
        struct own_call here = by_stack[id];
        int64_t ns = selection->stacks.items[id].value;
        if (!ns)
            continue;
        saturating_add(&overview->ns[time_state_of_stack(profile, id)], ns);
        if (here.own != NO_ID)
            add_place(places, here.call == NO_ID
                                  ? (struct overview_place){here.own, NO_ID, .ns = ns}
                                  : (struct overview_place){here.call, here.named, .ns = ns});
        else if (!call_site_is_nameless(profile, profile_stack_leaf(profile, id)->function))
            add_place(places, (struct overview_place){profile_stack_leaf(profile, id)->function,
                                                      NO_ID, .ns = ns});
    }
    free(by_stack);
}

struct wait_sums {
    struct overview *overview;
    const struct selection *selection;
    struct idleness idleness;
    int64_t elapsed_ns, busiest_ns; /* the second is the most CPU time of any thread */
    int64_t *site_ns[2];            /* by site: waits that hold work up, and idle ones */
    int64_t idle_ns;
};

/* Beside a busy thread, a timer loop, a parent that waits for its children or a worker between two
 * jobs is blocked for long and holds nothing up. The waits view must not hide it on so little
 * evidence, but it must not be the headline either. */
static bool is_background(const struct wait_sums *sums, const struct span_piece *piece,
                          uint32_t site)
{
    int64_t cpu_ns = sums->selection->threads.items[piece->thread].value;
    bool is_long = piece->stop_ns - piece->start_ns >= sums->elapsed_ns / BACKGROUND_PART;
    return wait_site_may_be_idle(&sums->idleness.sites.items[site]) &&
           sums->busiest_ns >= sums->elapsed_ns / IDLE_PART && cpu_ns < sums->busiest_ns &&
           (is_long || cpu_ns < sums->busiest_ns / BACKGROUND_PART);
}

static void add_span(void *context, const struct span_piece *piece)
{
    struct wait_sums *sums = context;
    int64_t ns = piece->stop_ns - piece->start_ns;
    if (piece->state == THREAD_PREEMPTED)
        saturating_add(&sums->overview->ns[TIME_PREEMPTED], ns);
    if (piece->state != THREAD_BLOCKED)
        return;
    uint32_t site = sums->idleness.sites.of_stack[piece->stack];
    bool idle = idleness_covers(&sums->idleness, piece) || is_background(sums, piece, site);
    saturating_add(idle ? &sums->idle_ns : &sums->overview->ns[TIME_BLOCKED], ns);
    saturating_add(&sums->site_ns[idle][site], ns);
}

static int64_t running_ns(const struct overview *overview)
{
    const int64_t *ns = overview->ns;
    return saturating_sum(ns[TIME_USER], saturating_sum(ns[TIME_KERNEL], ns[TIME_UNSAMPLED]));
}

static enum overview_verdict judge(const struct overview *overview, int64_t idle_ns,
                                   int64_t elapsed_ns)
{
    const int64_t *ns = overview->ns;
    if (idle_ns && overview->sum_ns < elapsed_ns / IDLE_PART)
        return OVERVIEW_IDLE;
    if (!overview->sum_ns)
        return OVERVIEW_NOTHING;
    if (ns[TIME_PREEMPTED] >= overview->sum_ns / 3 && ns[TIME_PREEMPTED] > ns[TIME_BLOCKED])
        return OVERVIEW_STARVED;
    if (ns[TIME_BLOCKED] > running_ns(overview))
        return OVERVIEW_WAITING;
    return ns[TIME_KERNEL] > ns[TIME_USER] ? OVERVIEW_IN_KERNEL : OVERVIEW_COMPUTING;
}

static int compare_places(const void *first, const void *second)
{
    const struct overview_place *a = first, *b = second;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->function, b->function);
}

struct overview overview_of(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct overview overview = {0};
    struct place_sums places = {0};
    add_running(&overview, &places, selection);

    struct interval_set times = {0};
    selection_times(selection, &times);
    int64_t elapsed_ns = interval_set_overlap_ns(&times, 0, INT64_MAX);
    interval_set_free(&times);

    struct wait_sums waits = {&overview, selection, idleness_find(selection), elapsed_ns};
    array_each (cpu, &selection->threads)
        waits.busiest_ns = MAX(waits.busiest_ns, cpu->value);
    const struct wait_sites *sites = &waits.idleness.sites;
    for (size_t idle = 0; idle < 2; idle++)
        waits.site_ns[idle] = memory_zeroed(sites->count, sizeof(int64_t));
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        selection_each_span(selection, thread, 0, INT64_MAX, add_span, &waits);
    for (size_t state = 0; state < TIME_STATE_COUNT; state++)
        saturating_add(&overview.sum_ns, overview.ns[state]);

    overview.busy_cpus = (double)running_ns(&overview) / (double)MAX(elapsed_ns, 1);
    overview.verdict = judge(&overview, waits.idle_ns, elapsed_ns);

    bool idle = overview.verdict == OVERVIEW_IDLE;
    for (size_t id = 0; id < sites->count; id++)
        if (waits.site_ns[idle][id] && sites->items[id].call != FUNCTION_UNPLACED &&
            (idle || overview.verdict == OVERVIEW_WAITING ||
             !wait_site_may_be_idle(&sites->items[id])))
            add_place(&places,
                      (struct overview_place){sites->items[id].call, sites->items[id].under, true,
                                              wait_site_reads_as_lock(profile, &sites->items[id]),
                                              waits.site_ns[idle][id]});
    array_sort(&places, compare_places);
    array_each (place, &places)
        if (overview.place_count < OVERVIEW_PLACES &&
            place->ns >= places.items[0].ns / NOTABLE_PLACE)
            overview.places[overview.place_count++] = *place;

    free(waits.site_ns[0]);
    free(waits.site_ns[1]);
    idleness_free(&waits.idleness);
    array_free(&places);
    id_map_free(&places.ids);
    return overview;
}
