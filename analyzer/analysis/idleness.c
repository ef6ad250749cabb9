#include "analysis/idleness.h"

#include "base/clock.h"

enum { POOL_THREADS = 4, POOL_PROBES = 256 };
static const double pool_waiting_share = 0.8, lone_waiting_share = 0.99, least_lull_share = 0.1;
static const double long_wait_ns = 0.5 * NS_PER_SECOND, long_wait_share = 0.25;
/* A shorter lull may be only the handing over of a lock. */
static const int64_t shortest_lull_ns = NS_PER_MS;

/* Where a thread waits most, over its whole life and whatever the filter. */
struct main_wait {
    uint32_t site; /* or NO_ID */
    double wait_ns, life_ns;
    size_t wait_count;
    int64_t longest_ns, middle_of_longest_ns;
    bool is_timed;
};

/* The threads that ever waited at one site. */
struct site_users {
    ARRAY_OF(uint32_t);
    uint32_t mostly_waiting_count;
    bool reads_clients;
    bool is_pool;
};

struct idle_search {
    const struct profile *profile;
    const struct wait_sites *sites;
    struct main_wait *main_waits; /* by thread */
    struct site_users *users;     /* by site */
};

static enum wait_kind kind_of(const struct profile *profile, const struct profile_span *span)
{
    const struct profile_wait *wait = profile_span_wait(profile, span);
    return wait ? profile->wait_objects.items[wait->object].kind : WAIT_ON_NOTHING;
}

static uint32_t site_of_span(const struct idle_search *search, const struct profile_span *span)
{
    return span->state == THREAD_BLOCKED ? search->sites->of_stack[span->stack] : NO_ID;
}

/* `wait_ns` is scratch, by site, which comes and goes zeroed. */
static struct main_wait find_main_wait(const struct idle_search *search, uint32_t id,
                                       double *wait_ns)
{
    const struct profile_thread *thread = &search->profile->threads.items[id];
    const struct profile_span *spans = thread->spans.items;
    struct main_wait found = {.site = NO_ID};
    for (size_t i = 0; i < thread->spans.count; i++) {
        double ns = (double)(profile_span_end_ns(search->profile, thread, i) - spans[i].start_ns);
        uint32_t site = site_of_span(search, &spans[i]);
        /* Time in the run queue says how busy the machine was, and not the thread. */
        found.life_ns += site != NO_ID || spans[i].state == THREAD_RUNNING ? ns : 0;
        if (site != NO_ID && (wait_ns[site] += ns) > found.wait_ns) {
            found.site = site;
            found.wait_ns = wait_ns[site];
        }
    }
    for (size_t i = 0; i < thread->spans.count; i++) {
        uint32_t site = site_of_span(search, &spans[i]);
        if (site == NO_ID)
            continue;
        wait_ns[site] = 0;
        struct site_users *users = &search->users[site];
        if (!users->count || *array_last(users) != id)
            array_push(users, id);
        users->reads_clients |= kind_of(search->profile, &spans[i]) == WAIT_ON_CLIENT;
        int64_t ns = profile_span_end_ns(search->profile, thread, i) - spans[i].start_ns;
        found.wait_count += site == found.site;
        if (site == found.site && ns > found.longest_ns) {
            found.longest_ns = ns;
            found.middle_of_longest_ns = spans[i].start_ns + ns / 2;
        }
    }
    return found;
}

/* A wait inside a timer is part of the work. */
static void mark_timed_waits(const struct idle_search *search)
{
    array_each (timer, &search->profile->timers) {
        for (size_t i = 0; i < timer->events.count && timer->record.kind == TIMER_TIMER; i++) {
            struct profile_event event = profile_event_at(timer, i);
            struct main_wait *wait = &search->main_waits[event.thread];
            wait->is_timed |= !event.stretch_count &&
                              event.start_ns <= wait->middle_of_longest_ns &&
                              wait->middle_of_longest_ns < event.stop_ns;
        }
    }
}

static bool mostly_waits(const struct main_wait *wait)
{
    return wait->site != NO_ID && !wait->is_timed &&
           wait->wait_ns >= pool_waiting_share * wait->life_ns;
}

/* Brief sleeps may be retries, but a thread that polls for events briefly is idle all the same. */
static bool hardly_wakes(const struct main_wait *wait, const struct wait_sites *sites)
{
    return mostly_waits(wait) && wait->wait_ns >= lone_waiting_share * wait->life_ns &&
           (sites->items[wait->site].purpose == WAIT_FOR_EVENT ||
            wait->wait_ns / (double)wait->wait_count >=
                MIN(long_wait_ns, long_wait_share * wait->life_ns));
}

/* How many of the site's users are alive at that time and do not wait there through a lull. */
static size_t count_active(const struct idle_search *search, uint32_t site, int64_t time_ns)
{
    size_t count = 0;
    array_each (id, &search->users[site]) {
        const struct profile_thread *thread = &search->profile->threads.items[*id];
        size_t at = profile_span_at(thread, time_ns);
        const struct profile_span *span = &thread->spans.items[at];
        int64_t length_ns = profile_span_end_ns(search->profile, thread, at) - span->start_ns;
        count += span->start_ns <= time_ns && span->state != THREAD_ABSENT &&
                 (site_of_span(search, span) != site || length_ns < shortest_lull_ns);
    }
    return count;
}

/* A condition variable may guard a queue of work, or a pool of connections. Threads that contend
 * for connections keep all of them in use, so a steady number are active. Threads that wait for
 * work have lulls, in which at most half as many are active as on average. */
static bool has_lulls(const struct idle_search *search, uint32_t site)
{
    int64_t first_ns = INT64_MAX, last_ns = 0;
    array_each (id, &search->users[site]) {
        const struct profile_thread *thread = &search->profile->threads.items[*id];
        first_ns = MIN(first_ns, thread->first_ns);
        last_ns = MAX(last_ns, array_last(&thread->spans)->state == THREAD_ABSENT
                                   ? thread->last_ns
                                   : search->profile->streams.items[thread->stream].end_ns);
    }
    size_t active[POOL_PROBES], sum = 0, lulls = 0;
    int64_t step_ns = (last_ns - first_ns) / POOL_PROBES;
    for (int i = 0; i < POOL_PROBES; i++)
        sum += active[i] = count_active(search, site, first_ns + step_ns * i + step_ns / 2);
    for (int i = 0; i < POOL_PROBES; i++)
        lulls += 2 * active[i] * POOL_PROBES <= sum;
    return (double)lulls >= least_lull_share * POOL_PROBES;
}

static bool is_pool(const struct idle_search *search, uint32_t site)
{
    enum wait_purpose purpose = search->sites->items[site].purpose;
    return search->users[site].mostly_waiting_count >= POOL_THREADS &&
           (purpose == WAIT_FOR_EVENT ||
            (purpose == WAIT_UNCLEAR && search->users[site].reads_clients) ||
            (purpose == WAIT_FOR_CONDITION && has_lulls(search, site)));
}

static void find_idle_sites(const struct profile *profile, struct idleness *idleness)
{
    size_t count = profile->threads.count, site_count = idleness->sites.count;
    struct idle_search search = {profile, &idleness->sites,
                                 memory_zeroed(count + 1, sizeof *search.main_waits),
                                 memory_zeroed(site_count, sizeof *search.users)};
    double *scratch = memory_zeroed(site_count, sizeof *scratch);
    for (uint32_t i = 0; i < count; i++)
        search.main_waits[i] = find_main_wait(&search, i, scratch);
    free(scratch);
    mark_timed_waits(&search);

    bool some_thread_works = false;
    for (const struct main_wait *wait = search.main_waits; wait < search.main_waits + count;
         wait++) {
        if (mostly_waits(wait))
            search.users[wait->site].mostly_waiting_count++;
        some_thread_works |= wait->life_ns > 0 && !hardly_wakes(wait, &idleness->sites);
    }
    for (uint32_t site = 0; site < site_count; site++)
        search.users[site].is_pool = is_pool(&search, site);
    for (size_t i = 0; i < count; i++) {
        const struct main_wait *wait = &search.main_waits[i];
        bool is_idle =
            mostly_waits(wait) && (search.users[wait->site].is_pool ||
                                   (some_thread_works && hardly_wakes(wait, &idleness->sites) &&
                                    wait_site_may_be_idle(&idleness->sites.items[wait->site])));
        idleness->threads[i].site = is_idle ? wait->site : NO_ID;
    }
    for (size_t site = 0; site < site_count; site++)
        array_free(&search.users[site]);
    free(search.users);
    free(search.main_waits);
}

static void note_running(void *context, const struct span_piece *piece)
{
    *(bool *)context |= piece->state != THREAD_BLOCKED;
}

static void find_dormant(const struct selection *selection, struct thread_idleness *threads)
{
    const struct profile *profile = selection->profile;
    bool some_thread_ran = false;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        bool ran = selection->threads.items[i].value > 0;
        if (!ran)
            selection_each_span(selection, i, 0, INT64_MAX, note_running, &ran);
        threads[i].dormant = !ran;
        some_thread_ran |= ran;
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        threads[i].dormant &= some_thread_ran;
}

struct idleness idleness_find(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct idleness idleness = {
        profile, wait_sites_find(profile),
        memory_zeroed(profile->threads.count + 1, sizeof *idleness.threads)};
    find_idle_sites(profile, &idleness);
    if (!selection->by_stack_or_cpu)
        find_dormant(selection, idleness.threads);
    return idleness;
}

void idleness_free(struct idleness *idleness)
{
    wait_sites_free(&idleness->sites);
    free(idleness->threads);
}

bool idleness_covers(const struct idleness *idleness, const struct span_piece *piece)
{
    if (piece->state != THREAD_BLOCKED)
        return false;
    const struct thread_idleness *thread = &idleness->threads[piece->thread];
    uint32_t site = idleness->sites.of_stack[piece->stack];
    enum wait_purpose purpose = idleness->sites.items[site].purpose;
    enum wait_kind kind = kind_of(idleness->profile, piece->span);
    if (purpose == WAIT_FOR_WORK || kind == WAIT_ON_LISTENER)
        return true;
    /* To poll one's own connection to a server, or one pipe, is to wait for an answer. */
    return kind != WAIT_ON_SOCKET && kind != WAIT_ON_PIPE &&
           (site == thread->site || (thread->dormant && purpose == WAIT_FOR_EVENT));
}

struct wait_visit {
    const struct idleness *left_out; /* or NULL */
    void (*visit)(void *context, const struct span_piece *piece);
    void *context;
};

static void visit_wait(void *context, const struct span_piece *piece)
{
    const struct wait_visit *visit = context;
    if (piece->state != THREAD_RUNNING &&
        !(visit->left_out && idleness_covers(visit->left_out, piece)))
        visit->visit(visit->context, piece);
}

void idleness_each_wait(const struct selection *selection,
                        void (*visit)(void *context, const struct span_piece *piece), void *context)
{
    struct idleness idleness =
        selection->without_idle ? idleness_find(selection) : (struct idleness){0};
    struct wait_visit waits = {selection->without_idle ? &idleness : NULL, visit, context};
    for (uint32_t thread = 0; thread < selection->profile->threads.count; thread++)
        selection_each_span(selection, thread, 0, INT64_MAX, visit_wait, &waits);
    idleness_free(&idleness);
}
