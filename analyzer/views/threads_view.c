/* Time by thread and, as a part, by process. */
#include <string.h>

#include "analysis/fold.h"
#include "analysis/saturating.h"
#include "base/id_map.h"
#include "views/view.h"

enum { SHARE, NS, BAR, SAMPLES, RANK, PID, TID, THREADS, NAME, BLOCKED, PREEMPTED, HOST, TITLE };

static const struct column columns[] = {
    [SHARE] = {NULL, "share", COLUMN_SHARE},
    [BAR] = {NULL, "", COLUMN_BAR, COLUMN_OPTIONAL},
    [NS] = {"cpu_ns", "cpu", COLUMN_DURATION, COLUMN_OPTIONAL},
    [SAMPLES] = {"samples", "samples", COLUMN_COUNT, COLUMN_FOR_MACHINES},
    [RANK] = {"rank", "rank", COLUMN_NUMBER},
    [PID] = {"pid", "pid", COLUMN_NUMBER},
    [TID] = {"tid", "tid", COLUMN_NUMBER},
    [THREADS] = {"threads", "threads", COLUMN_COUNT},
    [NAME] = {"name", "name", COLUMN_TEXT},
    [BLOCKED] = {"blocked_ns", "blocked", COLUMN_DURATION, COLUMN_OPTIONAL | COLUMN_BLANK_ZERO},
    [PREEMPTED] = {"preempted_ns", "preempted", COLUMN_DURATION,
                   COLUMN_OPTIONAL | COLUMN_BLANK_ZERO},
    [HOST] = {"host", "host", COLUMN_TEXT, COLUMN_OPTIONAL},
    [TITLE] = {NULL, "command", COLUMN_COMMAND, COLUMN_ABSENT},
};

struct usage_of_time {
    uint32_t thread; /* for a process, its main one if that is listed */
    uint32_t thread_count;
    struct weight cpu;
    int64_t blocked_ns, preempted_ns;
};

struct usages {
    ARRAY_OF(struct usage_of_time);
};

static void add_wait(void *context, const struct span_piece *piece)
{
    struct usage_of_time *usage = context;
    if (piece->state == THREAD_BLOCKED)
        usage->blocked_ns += piece->stop_ns - piece->start_ns;
    else if (piece->state == THREAD_PREEMPTED)
        usage->preempted_ns += piece->stop_ns - piece->start_ns;
}

static struct usages list_threads(const struct selection *selection)
{
    struct usages threads = {0};
    for (uint32_t id = 0; id < selection->threads.count; id++) {
        struct usage_of_time usage = {id, 1, selection->threads.items[id]};
        selection_each_span(selection, id, 0, INT64_MAX, add_wait, &usage);
        if (!*selection->filter || !weight_is_zero(usage.cpu) || usage.blocked_ns ||
            usage.preempted_ns)
            array_push(&threads, usage);
    }
    return threads;
}

static struct usages list_processes(const struct profile *profile, const struct usages *threads)
{
    struct usages processes = {0};
    struct id_map places = {0};
    array_each (usage, threads) {
        const struct profile_thread *thread = &profile->threads.items[usage->thread];
        uint64_t key = id_map_key(thread->stream, (uint32_t)thread->id.pid);
        uint32_t place = id_map_get(&places, key);
        if (place >= processes.count) {
            id_map_put(&places, key, (uint32_t)processes.count);
            array_push(&processes, *usage);
            continue;
        }
        struct usage_of_time *process = &processes.items[place];
        if (thread->id.tid == thread->id.pid)
            process->thread = usage->thread;
        process->thread_count++;
        weight_add(&process->cpu, usage->cpu);
        saturating_add(&process->blocked_ns, usage->blocked_ns);
        saturating_add(&process->preempted_ns, usage->preempted_ns);
    }
    id_map_free(&places);
    return processes;
}

static void fill(struct table *table, const struct selection *selection,
                 const struct usages *usages)
{
    const struct profile *profile = selection->profile;
    bool any_rank = false;
    const char *first_command = NULL;
    table_set_columns(table, columns, COUNT_OF(columns));
    array_each (usage, usages) {
        const struct profile_thread *thread = &profile->threads.items[usage->thread];
        struct row *row = table_add_row(table, usage->thread);
        struct cell *cells = row->cells;
        row->thread = usage->thread;
        cells[SHARE] = cells[BAR] = cell_share(usage->cpu.value, selection->cpu.value);
        cells[NS] = cell_integer(usage->cpu.value);
        cells[SAMPLES] = cell_count(usage->cpu.count);
        if (thread->rank != RECORD_NO_RANK)
            cells[RANK] = cell_integer(thread->rank);
        any_rank |= thread->rank != RECORD_NO_RANK;
        cells[PID] = cell_integer(thread->id.pid);
        cells[TID] = cell_integer(thread->id.tid);
        cells[THREADS] = cell_count(usage->thread_count);
        cells[NAME] = cell_text(thread->name);
        if (profile->traits & STREAM_STATES) {
            cells[BLOCKED] = cell_integer(usage->blocked_ns);
            cells[PREEMPTED] = cell_integer(usage->preempted_ns);
        }
        cells[HOST] = cell_text(profile->streams.items[thread->stream].header.host);
        /* A server's processes often share one name, and say what they are in their titles. */
        const char *command = profile->processes.items[thread->process].command;
        cells[TITLE] = cell_text(command);
        first_command = first_command ? first_command : command;
        if (command && strcmp(command, first_command) != 0)
            table->columns.items[TITLE].flags = COLUMN_FOR_PEOPLE | COLUMN_OPTIONAL;
    }
    if (!any_rank)
        table->columns.items[RANK].flags = table->columns.items[HOST].flags = COLUMN_FOR_MACHINES;
    table_sort(table, TID, false);
    table_sort(table, NS, false);
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)request;
    (void)error;
    struct usages threads = list_threads(selection);
    struct usages processes = list_processes(selection->profile, &threads);
    fill(table, selection, &threads);
    table->columns.items[THREADS].flags = COLUMN_ABSENT;

    /* People are spared a second table that would say the same, or nothing. */
    bool adds_anything = processes.count > 1 && processes.count < threads.count;
    struct table *part = table_add_part(table, "processes", adds_anything ? "Processes" : NULL);
    fill(part, selection, &processes);
    part->columns.items[TID].flags = COLUMN_ABSENT;
    array_free(&processes);
    array_free(&threads);
    return true;
}

const struct view threads_view = {"threads", "Time by process and thread", 0, NEEDS_THREADS, build};
