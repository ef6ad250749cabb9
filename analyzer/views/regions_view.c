/* OpenMP regions: the work in each, how evenly its threads share that, and how long they wait. */
#include <assert.h>
#include <string.h>

#include "analysis/fold.h"
#include "analysis/saturating.h"
#include "base/id_map.h"
#include "views/view.h"

enum { WORK, WAIT, THREADS, LOWEST, MEAN, HIGHEST, HIGHEST_BY, IMBALANCE, NAME, OBJECT };

static const struct column columns[] = {
    [WORK] = {"work_ns", "work", COLUMN_DURATION},
    [WAIT] = {"wait_ns", "wait", COLUMN_DURATION},
    [THREADS] = {"threads", "threads", COLUMN_COUNT},
    [LOWEST] = {"min_ns", "lowest", COLUMN_DURATION, COLUMN_OPTIONAL},
    [MEAN] = {"mean_ns", "mean", COLUMN_DURATION},
    [HIGHEST] = {"max_ns", "highest", COLUMN_DURATION},
    [HIGHEST_BY] = {"max_by", "tid", COLUMN_NUMBER, COLUMN_OPTIONAL},
    [IMBALANCE] = {"imbalance_ns", "imbalance", COLUMN_DURATION},
    [NAME] = {"name", "region", COLUMN_FUNCTION},
    [OBJECT] = {"object", NULL, COLUMN_TEXT, COLUMN_FOR_MACHINES},
};

/* One thread's time in one region. */
struct region_share {
    uint32_t region, thread;
    int64_t work_ns, wait_ns;
};

struct region_sums {
    const struct profile *profile;
    uint32_t *regions; /* by stack: the innermost on it, or NO_ID */
    struct id_map places;
    ARRAY(struct region_share) shares;
};

static uint32_t *find_regions(const struct profile *profile)
{
    uint32_t *regions = memory_resize(NULL, profile->stacks.count, sizeof *regions);
    regions[STACK_EMPTY] = NO_ID;
    for (size_t id = STACK_EMPTY + 1; id < profile->stacks.count; id++) {
        uint32_t function = profile_physical_function(profile, profile->stacks.items[id].location);
        regions[id] = profile->functions.items[function].is_region
                          ? function
                          : regions[profile->stacks.items[id].parent];
    }
    return regions;
}

static void add_time(struct region_sums *sums, uint32_t thread, uint32_t stack, int64_t ns,
                     bool on_cpu)
{
    uint32_t region = sums->regions[stack];
    if (region == NO_ID)
        return;
    uint32_t place = id_map_get(&sums->places, id_map_key(region, thread));
    if (place == NO_ID) {
        place = (uint32_t)sums->shares.count;
        id_map_put(&sums->places, id_map_key(region, thread), place);
        array_push(&sums->shares, (struct region_share){region, thread});
    }
    if (strcmp(function_name(sums->profile, profile_stack_leaf(sums->profile, stack)->function),
               OPENMP_WAIT_NAME) == 0)
        saturating_add(&sums->shares.items[place].wait_ns, ns);
    else if (on_cpu)
        saturating_add(&sums->shares.items[place].work_ns, ns);
}

static void add_wait(void *sums, const struct span_piece *piece)
{
    if (piece->state != THREAD_RUNNING)
        add_time(sums, piece->thread, piece->stack, piece->stop_ns - piece->start_ns, false);
}

static int compare_shares(const void *left, const void *right)
{
    const struct region_share *a = left, *b = right;
    return a->region != b->region     ? COMPARE(a->region, b->region)
           : a->work_ns != b->work_ns ? COMPARE(a->work_ns, b->work_ns)
                                      : COMPARE(b->thread, a->thread);
}

/* The shares of one region, by rising work. */
static void add_row(struct table *table, const struct profile *profile,
                    const struct region_share *shares, size_t count)
{
    assert(count);
    const struct region_share *highest = &shares[count - 1];
    int64_t work_ns = 0, wait_ns = 0;
    for (size_t i = 0; i < count; i++) {
        saturating_add(&work_ns, shares[i].work_ns);
        saturating_add(&wait_ns, shares[i].wait_ns);
    }
    struct row *row = table_add_row(table, shares->region);
    row->function = shares->region;
    row->cells[WORK] = cell_integer(work_ns);
    row->cells[WAIT] = cell_integer(wait_ns);
    row->cells[THREADS] = cell_count(count);
    row->cells[LOWEST] = cell_integer(shares->work_ns);
    row->cells[MEAN] = cell_integer(work_ns / (int64_t)count);
    row->cells[HIGHEST] = cell_integer(highest->work_ns);
    row->cells[HIGHEST_BY] = cell_integer(profile->threads.items[highest->thread].id.tid);
    row->cells[IMBALANCE] = cell_integer(highest->work_ns - work_ns / (int64_t)count);
    row->cells[NAME] = cell_text(function_name(profile, shares->region));
    row->cells[OBJECT] = cell_text(function_object_name(profile, shares->region));
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)request, (void)error;
    const struct profile *profile = selection->profile;
    const struct profile_samples *samples = &profile->samples;
    struct region_sums sums = {profile, find_regions(profile)};
    for (size_t i = 0; i < samples->count; i++)
        if (selection_keeps(selection, i))
            add_time(&sums, samples->thread[i], samples->stack[i],
                     profile->weights.items[samples->weight[i]].value, true);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        selection_each_span(selection, thread, 0, INT64_MAX, add_wait, &sums);
    array_sort(&sums.shares, compare_shares);

    table_set_columns(table, columns, COUNT_OF(columns));
    for (size_t from = 0, to = 0; from < sums.shares.count; from = to) {
        while (to < sums.shares.count &&
               sums.shares.items[to].region == sums.shares.items[from].region)
            to++;
        add_row(table, profile, sums.shares.items + from, to - from);
    }
    table_sort(table, WORK, false);
    if (table->rows.count)
        table->headline =
            "Work is CPU time, in all and by thread; wait is wall time in " OPENMP_WAIT_NAME ".";
    table->if_empty = "No OpenMP region was sampled.";
    array_free(&sums.shares);
    id_map_free(&sums.places);
    free(sums.regions);
    return true;
}

const struct view regions_view = {
    .name = "regions",
    .summary = "OpenMP regions, with their imbalance among threads",
    .needs = NEEDS_SYMBOLS | NEEDS_STACKS | NEEDS_THREADS,
    .build = build,
};
