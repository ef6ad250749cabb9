/* What each rank's wall time went to: computing, MPI calls, or waiting for something else. A rank
 * is represented by one thread, so that the three add up to the time that has passed. */
#include "analysis/saturating.h"
#include "analysis/thread_time.h"
#include "base/quantity.h"
#include "base/search.h"
#include "views/metric_table.h"

#include <string.h>

enum { RANK, COMPUTE, MPI, IDLE, MPI_SHARE, BAR, HOST };

static const struct column columns[] = {
    [RANK] = {"rank", "rank", COLUMN_NUMBER, COLUMN_ASCENDING | COLUMN_EXACT},
    [COMPUTE] = {"compute_ns", "compute", COLUMN_DURATION},
    [MPI] = {"mpi_ns", "in MPI", COLUMN_DURATION},
    [IDLE] = {"idle_ns", "idle", COLUMN_DURATION},
    [MPI_SHARE] = {NULL, "MPI share", COLUMN_SHARE},
    [BAR] = {NULL, "", COLUMN_BAR, COLUMN_OPTIONAL},
    [HOST] = {"host", "host", COLUMN_TEXT},
};

struct rank_time {
    const struct profile *profile;
    ARRAY(uint32_t) placed; /* the thread's samples that have stacks */
    int64_t ns[IDLE + 1];   /* by column */
    int64_t estimated_ns;   /* of that in MPI */
};

static bool has_stack(uint32_t stack)
{
    return stack >= ROOT_COUNT;
}

/* Time with no stack is taken to be where the thread was sampled nearest to it. */
static uint32_t stack_near(const struct rank_time *time, int64_t time_ns)
{
    const struct profile_samples *samples = &time->profile->samples;
    const uint32_t *placed = time->placed.items;
    size_t count = time->placed.count,
           at = search_first(i, count, samples->time_ns[placed[i]] >= time_ns);
    if (at == count ||
        (at && time_ns - samples->time_ns[placed[at - 1]] < samples->time_ns[placed[at]] - time_ns))
        at--;
    return count ? samples->stack[placed[at]] : STACK_EMPTY;
}

static void add_time(struct rank_time *time, uint32_t stack, int64_t time_ns, int64_t ns,
                     bool blocked)
{
    const struct profile *profile = time->profile;
    uint8_t marks =
        profile->stack_marks.items[has_stack(stack) ? stack : stack_near(time, time_ns)];
    /* While it waits for its OpenMP workers, the rank computes. */
    bool idle =
        blocked &&
        !(has_stack(stack) &&
          strcmp(profile->functions.items[profile_stack_leaf(profile, stack)->function].name,
                 OPENMP_WAIT_NAME) == 0);
    saturating_add(&time->ns[marks & MARK_MPI ? MPI : idle ? IDLE : COMPUTE], ns);
    if (marks & MARK_MPI && (marks & MARK_ESTIMATED || !has_stack(stack)))
        saturating_add(&time->estimated_ns, ns);
}

static void add_wait(void *time, const struct span_piece *piece)
{
    if (piece->state != THREAD_RUNNING)
        add_time(time, piece->stack, piece->start_ns, piece->stop_ns - piece->start_ns,
                 piece->state == THREAD_BLOCKED);
}

static void measure(struct rank_time *time, const struct thread_time *samples_of, uint32_t thread)
{
    const struct profile *profile = time->profile;
    const struct profile_samples *samples = &profile->samples;
    struct sample_range range = thread_time_samples(samples_of, thread, 0, INT64_MAX);
    for (const uint32_t *i = range.next; i < range.end; i++)
        if (has_stack(samples->stack[*i]))
            array_push(&time->placed, *i);
    for (const uint32_t *i = range.next; i < range.end; i++)
        add_time(time, samples->stack[*i], samples->time_ns[*i],
                 profile->weights.items[samples->weight[*i]].value, false);
    selection_each_span(samples_of->selection, thread, 0, INT64_MAX, add_wait, time);
    array_free(&time->placed);
}

/* One that calls MPI, a main thread if there is one, and then the busiest. */
static bool represents_better(const struct selection *selection, uint32_t a, uint32_t b)
{
    const struct profile_thread *first = &selection->profile->threads.items[a],
                                *second = &selection->profile->threads.items[b];
    int order = COMPARE(first->mpi_role == MPI_ROLE_CALLER, second->mpi_role == MPI_ROLE_CALLER);
    if (!order)
        order = COMPARE(first->id.tid == first->id.pid, second->id.tid == second->id.pid);
    return order ? order > 0
                 : selection->threads.items[a].value > selection->threads.items[b].value;
}

static void add_row(struct table *table, const struct thread_time *samples_of,
                    const struct stream_header *header, uint32_t thread)
{
    struct rank_time time = {samples_of->selection->profile};
    struct row *row = table_add_row(table, (uint32_t)header->rank);
    row->term = table_format(table, "rank == %d", header->rank);
    row->cells[RANK] = cell_integer(header->rank);
    row->cells[HOST] = cell_text(header->host);
    if (thread == NO_ID)
        return;
    measure(&time, samples_of, thread);
    int64_t all_ns = 0;
    for (int column = COMPUTE; column <= IDLE; column++) {
        row->cells[column] = cell_integer(time.ns[column]);
        saturating_add(&all_ns, time.ns[column]);
    }
    row->cells[MPI_SHARE] = row->cells[BAR] = cell_share(time.ns[MPI], all_ns);
    row->flags |= metric_table_is_estimate(time.estimated_ns, time.ns[MPI]) ? ROW_ESTIMATED : 0;
}

static void add_headline(struct table *table)
{
    const struct row *busiest = NULL;
    int64_t compute_ns = 0, mpi_ns = 0, all_ns = 0, count = 0;
    array_each (row, &table->rows) {
        if (row->cells[COMPUTE].type == CELL_NULL)
            continue;
        count++;
        saturating_add(&compute_ns, row->cells[COMPUTE].integer);
        saturating_add(&mpi_ns, row->cells[MPI].integer);
        for (int column = COMPUTE; column <= IDLE; column++)
            saturating_add(&all_ns, row->cells[column].integer);
        if (!busiest || row->cells[COMPUTE].integer > busiest->cells[COMPUTE].integer)
            busiest = row;
    }
    if (busiest && all_ns)
        table->headline = table_format(
            table,
            "Rank %d computes longest, %s against a mean of %s; %.0f%% of all wall time is in MPI.",
            (int)busiest->cells[RANK].integer,
            quantity_duration(busiest->cells[COMPUTE].integer).text,
            quantity_duration(compute_ns / count).text, 100 * cell_share(mpi_ns, all_ns).real);
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)request, (void)error;
    const struct profile *profile = selection->profile;
    uint32_t *threads = memory_resize(NULL, profile->streams.count, sizeof *threads);
    for (size_t i = 0; i < profile->streams.count; i++)
        threads[i] = NO_ID;
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        uint32_t *best = &threads[profile->threads.items[id].stream];
        *best = *best == NO_ID || represents_better(selection, id, *best) ? id : *best;
    }
    table_set_columns(table, columns, COUNT_OF(columns));
    struct thread_time samples_of = thread_time_of(selection);
    for (size_t i = 0; i < profile->streams.count; i++)
        if (profile->streams.items[i].header.rank != RECORD_NO_RANK)
            add_row(table, &samples_of, &profile->streams.items[i].header, threads[i]);
    thread_time_free(&samples_of);
    free(threads);
    table_sort(table, RANK, false);
    add_headline(table);
    if (!(profile->traits & STREAM_STATES))
        table_add_note(table, "Waits were not recorded, so these are CPU times only.");
    return true;
}

const struct view ranks_view = {
    .name = "ranks",
    .summary = "Each MPI rank's time: computing, in MPI, or idle",
    .needs = NEEDS_RANKS | NEEDS_SYMBOLS | NEEDS_STACKS,
    .build = build,
    .behaviour = VIEW_COUNTS_WAITING,
};
