/* The tree of processes in order of start, with each one's command, CPU time, memory and I/O. */
#include <assert.h>

#include "analysis/fold.h"
#include "base/id_map.h"
#include "views/view.h"

enum { PID, PPID, DEPTH, NAME, COMMAND, START, STOP, CPU, PEAK, READ, WRITTEN, SHOWN, HOST };

static const struct column columns[] = {
    [PID] = {"pid", "pid", COLUMN_NUMBER},
    [PPID] = {"ppid", "ppid", COLUMN_NUMBER, COLUMN_FOR_MACHINES},
    [DEPTH] = {"depth", NULL, COLUMN_NUMBER, COLUMN_FOR_MACHINES},
    [NAME] = {"name", "name", COLUMN_TEXT, COLUMN_FOR_MACHINES},
    [COMMAND] = {"command", NULL, COLUMN_TEXT, COLUMN_FOR_MACHINES},
    [START] = {"start_ns", "start", COLUMN_TIME, COLUMN_OPTIONAL},
    [STOP] = {"stop_ns", "stop", COLUMN_TIME, COLUMN_OPTIONAL},
    [CPU] = {"cpu_ns", "cpu", COLUMN_DURATION, COLUMN_BLANK_ZERO | COLUMN_EXACT},
    [PEAK] = {"peak_rss_bytes", "peak rss", COLUMN_VALUE},
    [READ] = {"read_bytes", "read", COLUMN_VALUE, COLUMN_BLANK_ZERO},
    [WRITTEN] = {"written_bytes", "written", COLUMN_VALUE, COLUMN_BLANK_ZERO},
    [SHOWN] = {NULL, "command", COLUMN_COMMAND, COLUMN_INDENTED},
    [HOST] = {"host", "host", COLUMN_TEXT, COLUMN_OPTIONAL},
};

struct process_entry {
    uint32_t process;
    int64_t start_ns, last_ns;
    bool ended;
    struct weight cpu;
    uint32_t first_child, next_sibling, depth; /* the first two are places plus one, or 0 */
};

struct process_entries {
    ARRAY_OF(struct process_entry);
};

static int compare_starts(const void *first, const void *second)
{
    const struct process_entry *a = first, *b = second;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(a->process, b->process);
}

/* Without records of its own, a process lasts as long as its threads' data. */
static struct process_entries list_all(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct process_entries entries = {0};
    for (uint32_t id = 0; id < profile->processes.count; id++)
        array_push(&entries, (struct process_entry){id, INT64_MAX, 0, !profile->recording});
    for (uint32_t id = 0; id < selection->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        assert(thread->process < entries.count);
        struct process_entry *entry = &entries.items[thread->process];
        entry->start_ns = MIN(entry->start_ns, thread->first_ns);
        entry->last_ns = MAX(entry->last_ns, thread->last_ns);
        weight_add(&entry->cpu, selection->threads.items[id]);
    }
    array_each (entry, &entries) {
        const struct profile_process *process = &profile->processes.items[entry->process];
        if (!process->readings.count)
            continue;
        entry->start_ns = process->start_ns;
        entry->ended = array_last(&process->readings)->flags & PROCESS_ENDED;
        entry->last_ns =
            entry->ended ? array_last(&process->readings)->time_ns : profile->duration_ns;
    }
    return entries;
}

static void keep_selected(struct process_entries *entries, const struct selection *selection,
                          const struct interval_set *times)
{
    bool *passes = selection_processes(selection);
    size_t count = 0;
    array_each (entry, entries)
        if (!*selection->filter || !weight_is_zero(entry->cpu) ||
            (passes[entry->process] && !selection->by_stack_or_cpu &&
             interval_set_overlap_ns(times, entry->start_ns, entry->last_ns + 1)))
            entries->items[count++] = *entry;
    entries->count = count;
    free(passes);
}

/* Hangs each entry under the latest earlier one with its parent's pid. Returns the first root. */
static uint32_t link_children(struct process_entries *entries, const struct profile *profile)
{
    struct id_map places = {0};
    uint32_t *parents = memory_zeroed(entries->count, sizeof *parents);
    for (uint32_t i = 0; i < entries->count; i++) {
        const struct profile_process *process =
            &profile->processes.items[entries->items[i].process];
        parents[i] =
            process->parent_pid
                ? id_map_get(&places, id_map_key(process->stream, (uint32_t)process->parent_pid))
                : NO_ID;
        entries->items[i].depth = parents[i] == NO_ID ? 0 : entries->items[parents[i]].depth + 1;
        id_map_put(&places, id_map_key(process->stream, (uint32_t)process->pid), i);
    }
    uint32_t first_root = 0;
    for (uint32_t i = (uint32_t)entries->count; i--;) {
        uint32_t *first =
            parents[i] == NO_ID ? &first_root : &entries->items[parents[i]].first_child;
        entries->items[i].next_sibling = *first;
        *first = i + 1;
    }
    free(parents);
    id_map_free(&places);
    return first_root;
}

/* What the readings say of part of a process's life. */
static void figures_within(const struct profile_process *process, const struct interval_set *times,
                           int64_t end_ns, int64_t *figures)
{
    for (size_t i = 0; i < process->readings.count; i++) {
        const struct profile_reading *reading = &process->readings.items[i];
        const struct profile_reading *before = reading - (i > 0);
        int64_t until_ns = i + 1 < process->readings.count ? reading[1].time_ns : end_ns;
        int64_t length_ns = MAX(reading->time_ns - before->time_ns, 1);
        double share =
            (double)interval_set_overlap_ns(times, before->time_ns, before->time_ns + length_ns) /
            (double)length_ns;
        if (share > 0 || interval_set_overlap_ns(times, reading->time_ns, until_ns))
            figures[PROCESS_PEAK_RESIDENT] =
                MAX(figures[PROCESS_PEAK_RESIDENT], reading->figures[PROCESS_RESIDENT]);
        for (size_t figure = PROCESS_READ; figure <= PROCESS_WRITTEN; figure++)
            if (reading->figures[figure] >= 0)
                figures[figure] = MIN(
                    MAX(figures[figure], 0) +
                        (int64_t)(share * (double)profile_reading_growth(before, reading, figure)),
                    reading->figures[figure]);
    }
}

static void fill_figures(struct row *row, const struct profile_process *process,
                         const struct process_entry *entry, const struct interval_set *times)
{
    const struct profile_reading *last = array_last(&process->readings);
    int64_t within[PROCESS_FIGURE_COUNT] = {-1, -1, -1, -1};
    bool whole = interval_set_overlap_ns(times, entry->start_ns, entry->last_ns) >=
                 entry->last_ns - entry->start_ns;
    if (!whole)
        figures_within(process, times, entry->last_ns, within);
    for (size_t figure = PROCESS_PEAK_RESIDENT; figure < PROCESS_FIGURE_COUNT; figure++) {
        int64_t bytes = whole ? last->figures[figure] : within[figure];
        if (bytes < 0)
            continue;
        row->cells[PEAK + figure - PROCESS_PEAK_RESIDENT] =
            cell_in_units(cell_integer(bytes), UNITS_BYTES);
        row->flags |= !whole || last->flags & PROCESS_ESTIMATED ? ROW_ESTIMATED : 0;
    }
}

static void add_row(struct table *table, const struct profile *profile,
                    const struct process_entry *entry, const struct interval_set *times)
{
    const struct profile_process *process = &profile->processes.items[entry->process];
    struct row *row = table_add_row(table, entry->process);
    struct cell *cells = row->cells;
    row->depth = entry->depth;
    row->thread = process->thread;
    row->flags = ROW_WHOLE_PROCESS;
    cells[PID] = cell_integer(process->pid);
    if (process->parent_pid)
        cells[PPID] = cell_integer(process->parent_pid);
    cells[DEPTH] = cell_integer(entry->depth);
    cells[NAME] = cell_text(process->name);
    cells[COMMAND] = cell_text(process->command);
    cells[SHOWN] = cell_text(process->command ? process->command : process->name);
    if (!(profile->traits & STREAM_TIMELESS)) {
        cells[START] = cell_integer(entry->start_ns);
        cells[STOP] =
            entry->ended ? cell_integer(MAX(entry->last_ns, entry->start_ns)) : cells[STOP];
    }
    cells[CPU] = cell_integer(entry->cpu.value);
    cells[HOST] = cell_text(profile->streams.items[process->stream].header.host);
    if (process->readings.count)
        fill_figures(row, process, entry, times);
    table->narrow_indent |= entry->depth > 2;
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)request, (void)error;
    const struct profile *profile = selection->profile;
    struct interval_set times = {0};
    selection_times(selection, &times);
    struct process_entries entries = list_all(selection);
    keep_selected(&entries, selection, &times);
    array_sort(&entries, compare_starts);

    table_set_columns(table, columns, COUNT_OF(columns));
    if (profile->streams.count < 2)
        table->columns.items[HOST].flags = COLUMN_FOR_MACHINES;
    ARRAY(uint32_t) pending = {0};
    array_push(&pending, link_children(&entries, profile));
    while (pending.count) {
        uint32_t place = pending.items[--pending.count];
        if (!place)
            continue;
        const struct process_entry *entry = &entries.items[place - 1];
        add_row(table, profile, entry, &times);
        array_push(&pending, entry->next_sibling);
        array_push(&pending, entry->first_child);
    }
    array_free(&pending);
    array_free(&entries);
    interval_set_free(&times);
    return true;
}

const struct view processes_view = {
    .name = "processes",
    .summary = "The tree of processes, with their commands, memory and I/O",
    .needs = NEEDS_THREADS,
    .build = build,
};
