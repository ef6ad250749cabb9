/* Timers, deltas and probes, nested. Each has exactly one row with all of its events, which is what
 * scripts get. One that runs in several places has that row at the top level, and people also see
 * its share under each parent. */
#include <string.h>

#include "analysis/nesting.h"
#include "analysis/saturating.h"
#include "base/id_map.h"
#include "base/search.h"
#include "views/latency/timer_summary.h"
#include "views/spread.h"

/* A timer counts as having one parent if no more than this share of its events have none, as
 * happens where a filter or the recording's end cuts a parent off. */
static const double stray_share = 0.1;
enum { MOST_DEPTH = 200 };

/* clang-format off */
enum {
    NAME, KIND, UNITS, COUNT, SUM, SELF_NS, TOTAL_NS, SPREAD,
    MIN = SPREAD + SPREAD_COLUMN_COUNT, MEAN, P50, P90, P95, P99, P999, MAX,
    HISTOGRAM, STDDEV, LOGARITHMIC, MAX_INDEX, MAX_START_NS, MAX_TID, PARENT, DEPTH,
};
/* clang-format on */
static const struct column columns[] = {
    [NAME] = {"name", "name", COLUMN_TEXT, COLUMN_INDENTED},
    [KIND] = {"kind", "kind", COLUMN_TEXT, COLUMN_FOR_MACHINES},
    [UNITS] = {"units", "units", COLUMN_TEXT, COLUMN_FOR_MACHINES},
    [COUNT] = {"count", "count", COLUMN_COUNT},
    [SUM] = {"sum", "sum", COLUMN_VALUE},
    [SELF_NS] = {"self_ns", "self", COLUMN_DURATION, COLUMN_OPTIONAL},
    [TOTAL_NS] = {"total_ns", "total", COLUMN_DURATION, COLUMN_OPTIONAL},
    [MIN] = {"min", "min", COLUMN_VALUE, COLUMN_OPTIONAL},
    [MEAN] = {"mean", "mean", COLUMN_VALUE, COLUMN_OPTIONAL},
    [P50] = {"p50", "p50", COLUMN_VALUE},
    [P90] = {"p90", "p90", COLUMN_VALUE, COLUMN_FOR_MACHINES},
    [P95] = {"p95", "p95", COLUMN_VALUE, COLUMN_FOR_MACHINES},
    [P99] = {"p99", "p99", COLUMN_VALUE},
    [P999] = {"p999", "p999", COLUMN_VALUE, COLUMN_FOR_MACHINES},
    [MAX] = {"max", "max", COLUMN_VALUE},
    [HISTOGRAM] = {"histogram", "min to max", COLUMN_HISTOGRAM},
    [STDDEV] = {"stddev", "stddev", COLUMN_VALUE, COLUMN_OPTIONAL},
    [LOGARITHMIC] = {"logarithmic", "log", COLUMN_FLAG, COLUMN_FOR_MACHINES},
    [MAX_INDEX] = {"max_index", "greatest", COLUMN_NUMBER, COLUMN_FOR_MACHINES},
    [MAX_START_NS] = {"max_start_ns", "max at", COLUMN_TIME, COLUMN_FOR_MACHINES},
    [MAX_TID] = {"max_tid", "max on", COLUMN_NUMBER, COLUMN_FOR_MACHINES},
    [PARENT] = {"parent", "parent", COLUMN_TEXT, COLUMN_FOR_MACHINES},
    [DEPTH] = {"depth", "depth", COLUMN_NUMBER, COLUMN_FOR_MACHINES},
};

static const int figure_columns[FIGURE_COUNT] = {SUM, MIN, MEAN, P50, P90,
                                                 P95, P99, P999, MAX, STDDEV};

/* A row in the making. */
struct timer_row {
    struct nesting_group group;
    struct timer_summary summary;
    const struct timer_record *record;
    bool is_share; /* of a timer that runs elsewhere too */
    bool listed;
};

struct listing {
    const struct profile *profile;
    struct nesting nesting;
    ARRAY(struct timer_row) entries;
    struct table *table;
};

static void add_entry(struct listing *listing, struct nesting_group group, const uint32_t *indexes)
{
    const struct profile_timer *timer = &listing->profile->timers.items[group.timer];
    struct event_subset subset = {timer, indexes, listing->nesting.event_groups.items[group.timer],
                                  group.count};
    array_push(&listing->entries, (struct timer_row){group, timer_summary_of(&subset),
                                                     &timer->record, indexes != NULL});
}

/* All of one timer's groups. */
struct whole {
    struct nesting_group group;
    size_t parent_count, stray_count;
};

static struct whole *sum_groups(const struct listing *listing)
{
    size_t timer_count = listing->profile->timers.count;
    struct whole *wholes = memory_zeroed(timer_count + 1, sizeof *wholes);
    for (size_t i = 0; i < listing->nesting.groups.count; i++) {
        const struct nesting_group *group = &listing->nesting.groups.items[i];
        struct whole *whole = &wholes[group->timer];
        whole->group.count += group->count;
        saturating_add(&whole->group.self_ns, group->self_ns);
        saturating_add(&whole->group.total_ns, group->total_ns);
        if (group->parent == NO_ID) {
            whole->stray_count = group->count;
        } else {
            whole->group.parent = group->parent;
            whole->parent_count++;
        }
    }
    for (uint32_t i = 0; i < timer_count; i++) {
        struct whole *whole = &wholes[i];
        whole->group.timer = i;
        if (whole->parent_count != 1 ||
            (double)whole->stray_count > stray_share * (double)whole->group.count)
            whole->group.parent = NO_ID;
    }
    return wholes;
}

static bool is_share(const struct whole *wholes, const struct nesting_group *group)
{
    return group->parent != NO_ID && wholes[group->timer].group.parent == NO_ID;
}

/* Lists the events of each share together, so that none has to go through all of its timer's. */
static void add_shares(struct listing *listing, const struct whole *wholes)
{
    size_t event_count = 0, group_count = listing->nesting.groups.count;
    const struct nesting_group *groups = listing->nesting.groups.items;
    size_t *ends = memory_zeroed(group_count + 1, sizeof *ends);
    for (size_t i = 0; i < group_count; i++) {
        ends[i] = event_count;
        event_count += is_share(wholes, &groups[i]) ? groups[i].count : 0;
    }
    uint32_t *events = memory_zeroed(event_count + 1, sizeof *events);
    for (size_t timer = 0; event_count && timer < listing->profile->timers.count; timer++) {
        const uint32_t *group_of = listing->nesting.event_groups.items[timer];
        for (uint32_t i = 0; i < listing->profile->timers.items[timer].events.count; i++)
            if (group_of[i] != NO_ID && is_share(wholes, &groups[group_of[i]]))
                events[ends[group_of[i]]++] = i;
    }
    for (size_t i = 0; i < group_count; i++)
        if (is_share(wholes, &groups[i]))
            add_entry(listing, groups[i], events + ends[i] - groups[i].count);
    free(events);
    free(ends);
}

static void make_entries(struct listing *listing)
{
    struct whole *wholes = sum_groups(listing);
    for (size_t i = 0; i < listing->profile->timers.count; i++)
        if (wholes[i].group.count)
            add_entry(listing, wholes[i].group, NULL);
    add_shares(listing, wholes);
    free(wholes);
}

/* By parent; then timers by their time, before deltas and probes by name. */
static int compare_entries(const void *left, const void *right)
{
    const struct timer_row *a = left, *b = right;
    if (a->group.parent != b->group.parent)
        return COMPARE(a->group.parent, b->group.parent);
    if (a->record->kind != b->record->kind)
        return COMPARE(a->record->kind, b->record->kind);
    if (a->record->kind == TIMER_TIMER && a->group.total_ns != b->group.total_ns)
        return COMPARE(b->group.total_ns, a->group.total_ns);
    int order = strcmp(a->record->name, b->record->name);
    return order ? order : COMPARE(a->group.timer, b->group.timer);
}

static const char *name_among(const char *const names[], size_t count, unsigned value)
{
    return value < count ? names[value] : "unknown";
}

static struct row *add_row(const struct listing *listing, const struct timer_row *entry,
                           struct table *table)
{
    static const char *const kinds[] = {"timer", "delta", "probe"};
    static const char *const units[] = {"ns", "seconds", "bytes", "words", "count", "real"};
    const struct profile *profile = listing->profile;
    const struct nesting_group *group = &entry->group;
    const struct timer_summary *summary = &entry->summary;
    struct profile_event greatest =
        profile_event_at(&profile->timers.items[group->timer], summary->greatest);

    struct row *row =
        table_add_row(table, id_map_key(entry->is_share ? group->parent + 1 : 0, group->timer));
    row->timer = group->timer;
    row->instance = summary->greatest;
    row->thread = greatest.thread;
    struct cell *cells = row->cells;
    cells[NAME] = cell_text(entry->record->name);
    cells[KIND] = cell_text(name_among(kinds, COUNT_OF(kinds), entry->record->kind));
    cells[UNITS] = cell_text(name_among(units, COUNT_OF(units), entry->record->units));
    cells[COUNT] = cell_count(summary->count);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        cells[figure_columns[i]] = summary->figures[i];
    if (entry->record->kind == TIMER_TIMER) {
        cells[SELF_NS] = cell_integer(MAX(0, group->self_ns));
        cells[TOTAL_NS] = cell_integer(group->total_ns);
    }
    cells[HISTOGRAM] =
        cell_counts(table_keep(table, summary->bins, sizeof summary->bins), TIMER_SUMMARY_BINS);
    cells[LOGARITHMIC] = cell_flag(summary->logarithmic);
    cells[MAX_INDEX] = cell_integer((int64_t)summary->greatest + 1);
    cells[MAX_START_NS] = cell_integer(greatest.start_ns);
    cells[MAX_TID] = cell_integer(profile->threads.items[greatest.thread].id.tid);
    if (group->parent != NO_ID)
        cells[PARENT] = cell_text(profile->timers.items[group->parent].record.name);
    return row;
}

static size_t first_entry_under(const struct listing *listing, uint32_t parent)
{
    return search_first(i, listing->entries.count,
                        listing->entries.items[i].group.parent >= parent);
}

static void list_entry(struct listing *listing, struct timer_row *entry, uint32_t depth)
{
    struct table *table = listing->table;
    size_t place = table->rows.count;
    struct row *row = add_row(listing, entry, table);
    row->depth = depth;
    row->cells[DEPTH] = cell_integer(depth);
    entry->listed = true;
    if (entry->is_share) {
        row->flags |= ROW_FOR_PEOPLE;
        row->cells[NAME] = cell_text(table_format(table, "%s (part)", entry->record->name));
        return;
    }
    struct timer_row *entries = listing->entries.items;
    size_t i = first_entry_under(listing, entry->group.timer);
    for (; i < listing->entries.count && entries[i].group.parent == entry->group.timer; i++)
        if (!entries[i].listed && (depth < MOST_DEPTH || entries[i].is_share))
            list_entry(listing, &entries[i], depth + 1);
    if (table->rows.count > place + 1)
        table->rows.items[place].flags |= ROW_HAS_CHILDREN;
}

static void list_entries(struct listing *listing)
{
    array_sort(&listing->entries, compare_entries);
    for (size_t i = first_entry_under(listing, NO_ID); i < listing->entries.count; i++)
        list_entry(listing, &listing->entries.items[i], 0);
    /* What is left lies too deep, or in timers that take turns to hold each other. */
    array_each (entry, &listing->entries)
        if (!entry->listed && !entry->is_share)
            list_entry(listing, entry, 0);
}

static void list_shares_for_machines(struct listing *listing)
{
    struct table *part = table_add_part(listing->table, "parts", NULL);
    table_set_columns(part, columns, COUNT_OF(columns));
    spread_set_columns(part, SPREAD, &(struct view_request){0}, true);
    array_each (column, &part->columns)
        column->flags |= COLUMN_FOR_MACHINES;
    part->columns.items[DEPTH].flags |= COLUMN_ABSENT;
    array_each (entry, &listing->entries)
        if (entry->is_share)
            add_row(listing, entry, part);
}

/* Self time says something only where timers nest, and total time only where they recurse. */
static void hide_repeating_columns(struct table *table)
{
    for (int column = SELF_NS; column <= TOTAL_NS; column++) {
        bool differs = false;
        array_each (row, &table->rows)
            differs |= row->cells[column].type != CELL_NULL &&
                       row->cells[column].integer != row->cells[SUM].integer;
        table->columns.items[column].flags |= differs ? 0 : COLUMN_FOR_MACHINES;
    }
}

/* People then see these in place of the distribution of single events. */
static void add_spreads(struct listing *listing, const struct selection *selection,
                        const struct view_request *request)
{
    struct table *table = listing->table;
    struct view_request of_time = {.by = request->by};
    struct spreads spreads = spread_timers(selection, &of_time, &listing->nesting);
    array_each (row, &table->rows)
        if (row->cells[TOTAL_NS].type != CELL_NULL && !(row->flags & ROW_FOR_PEOPLE))
            spread_fill(row->cells + SPREAD, &spreads.items[row->timer], listing->profile,
                        request->by);
    spread_finish(table, &spreads, &of_time, true);
    for (size_t i = MIN; i <= STDDEV; i++)
        table->columns.items[i].flags |= COLUMN_FOR_MACHINES;
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)error;
    struct listing listing = {selection->profile, nesting_of(selection), .table = table};
    table_set_columns(table, columns, COUNT_OF(columns));
    spread_set_columns(table, SPREAD, request, true);
    table->if_empty = selection->profile->timers.count
                          ? "The filter keeps no event of any timer, delta or probe."
                          : "The program recorded no timers, deltas or probes. libhotspan(3) tells "
                            "how to add them; labels and `record --time` need no rebuild.";
    make_entries(&listing);
    list_entries(&listing);
    list_shares_for_machines(&listing);
    hide_repeating_columns(table);
    if (request->by != BY_NOTHING)
        add_spreads(&listing, selection, request);
    array_free(&listing.entries);
    nesting_free(&listing.nesting);
    return true;
}

const struct view timers_view = {
    .name = "timers",
    .summary = "Timers, deltas and probes, nested, with their distributions",
    .options = VIEW_BY,
    .needs = NEEDS_TIMES | NEEDS_EVENTS,
    .build = build,
    .behaviour = VIEW_LISTS_NAMES | VIEW_SUMS_INSTANCES,
};
