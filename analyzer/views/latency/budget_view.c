/* Where thread time went: for the whole selection, and then in each label and timer. */
#include "analysis/budget.h"
#include "analysis/covered_time.h"
#include "base/quantity.h"
#include "views/view.h"

enum { STATE, NS, IDLE_NS, SHARE, BAR, ESTIMATED, MEANING };
static const struct column columns[] = {
    [STATE] = {"state", "state", COLUMN_TEXT},
    [NS] = {"ns", "time", COLUMN_DURATION},
    [IDLE_NS] = {"idle_ns", "of it idle", COLUMN_DURATION, COLUMN_BLANK_ZERO},
    [SHARE] = {"share", "share", COLUMN_SHARE},
    [BAR] = {NULL, "", COLUMN_BAR, COLUMN_FOR_PEOPLE | COLUMN_OPTIONAL},
    [ESTIMATED] = {"estimated", "estimate", COLUMN_FLAG},
    [MEANING] = {NULL, "", COLUMN_TEXT, COLUMN_FOR_PEOPLE | COLUMN_OPTIONAL},
};

static const char *const meanings[TIME_STATE_COUNT] = {
    [TIME_USER] = "running its own code",
    [TIME_KERNEL] = "system calls, page faults",
    [TIME_UNSAMPLED] = "running, seen by no sample",
    [TIME_PREEMPTED] = "waiting for a CPU",
    [TIME_BLOCKED] = "on I/O, a lock or a clock",
};

/* In a part, each state has a column of time and, after all those, one of its share. */
enum { PART_NAME, PART_KIND, PART_ELAPSED, PART_WORKING, PART_IDLE, PART_NS };
enum { PART_SHARE = PART_NS + TIME_STATE_COUNT };
static const struct column part_columns[] = {
    [PART_NAME] = {"name", "name", COLUMN_TEXT},
    [PART_KIND] = {"kind", "kind", COLUMN_TEXT, COLUMN_OPTIONAL},
    [PART_ELAPSED] = {"elapsed_ns", "elapsed", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [PART_WORKING] = {NULL, "time", COLUMN_DURATION, COLUMN_FOR_PEOPLE},
    [PART_IDLE] = {"idle_ns", "idle", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [PART_NS] = {"user_ns", "user time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    {"kernel_ns", "kernel time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    {"unsampled_ns", "unsampled time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    {"preempted_ns", "preempted time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    {"blocked_ns", "blocked time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [PART_SHARE] = {NULL, "user", COLUMN_SHARE, COLUMN_FOR_PEOPLE},
    {NULL, "kernel", COLUMN_SHARE, COLUMN_FOR_PEOPLE},
    {NULL, "unsampled", COLUMN_SHARE, COLUMN_FOR_PEOPLE},
    {NULL, "preempted", COLUMN_SHARE, COLUMN_FOR_PEOPLE},
    {NULL, "blocked", COLUMN_SHARE, COLUMN_FOR_PEOPLE},
};

struct budgeting {
    const struct profile *profile;
    struct thread_time time;
    struct idleness idleness;
    enum time_state state_count; /* the waiting states are left out where they are not recorded */
};

/* A state's part of the time that is not idle. */
static struct cell working_share(const struct budget *budget, enum time_state state)
{
    return cell_share(budget->ns[state] - (state == TIME_BLOCKED ? budget->idle_ns : 0),
                      budget_elapsed_ns(budget) - budget->idle_ns);
}

static void add_states(const struct budgeting *budgeting, const struct budget *budget,
                       struct table *table)
{
    bool estimated = budgeting->profile->traits & STREAM_STATES_ESTIMATED;
    table_set_columns(table, columns, COUNT_OF(columns));
    if (!budget->idle_ns)
        table->columns.items[IDLE_NS].flags |= COLUMN_FOR_MACHINES;
    if (!estimated)
        table->columns.items[ESTIMATED].flags |= COLUMN_FOR_MACHINES;
    for (enum time_state state = 0; state < budgeting->state_count; state++) {
        struct cell *cells = table_add_row(table, state)->cells;
        cells[STATE] = cell_text(time_state_name(state));
        cells[NS] = cell_integer(budget->ns[state]);
        cells[IDLE_NS] = cell_integer(state == TIME_BLOCKED ? budget->idle_ns : 0);
        cells[SHARE] = cells[BAR] = working_share(budget, state);
        cells[ESTIMATED] = cell_flag(estimated);
        cells[MEANING] = cell_text(meanings[state]);
    }
}

static void add_whole(const struct budgeting *budgeting, struct table *table)
{
    const struct profile *profile = budgeting->profile;
    struct budget budget = {0};
    int64_t thread_count = 0, idle_count = 0;
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        struct budget before = budget;
        budget_add_stretch(&budget, &budgeting->time, &budgeting->idleness, thread, 0, INT64_MAX);
        thread_count += budget_elapsed_ns(&budget) > budget_elapsed_ns(&before);
        idle_count += budget.idle_ns > before.idle_ns;
    }
    budget_settle(&budget);
    add_states(budgeting, &budget, table);

    bool has_states = profile->traits & STREAM_STATES;
    table_add_fact(
        table,
        (struct column){"elapsed_ns", has_states ? "thread time" : "CPU time", COLUMN_DURATION},
        cell_integer(budget_elapsed_ns(&budget)));
    table_add_fact(table, (struct column){"threads", "threads", COLUMN_COUNT},
                   cell_integer(thread_count));
    table_add_fact(table, (struct column){"idle_threads", NULL, COLUMN_COUNT},
                   cell_integer(idle_count));
    if (idle_count)
        table_add_note(table, "The shares leave out %s in which %s %s idle, waiting for work.",
                       quantity_duration(budget.idle_ns).text, quantity_count(idle_count).text,
                       idle_count == 1 ? "thread was" : "threads were");
    if (profile->traits & STREAM_STATES_ESTIMATED)
        table_add_note(table, "These times are estimates, made by polling the threads.");
    if (!has_states)
        table_add_note(table, "Waiting was not recorded, so this is CPU time alone. To see the "
                              "rest, record with hotspan and without --no-waits.");
}

static struct budget budget_of_subject(const struct budgeting *budgeting,
                                       const struct instances *subject)
{
    const struct profile *profile = budgeting->profile;
    /* Whatever a thread waits for inside a timer holds that timer up. */
    const struct idleness *idleness = subject->timer ? NULL : &budgeting->idleness;
    struct covered_time covered = covered_time_of(profile, subject);
    struct budget budget = {0};
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        const struct interval_set *set = covered_time_on_thread(&covered, thread);
        size_t i = interval_set_seek(set, profile->threads.items[thread].first_ns);
        for (; i < set->count &&
               thread_time_is_alive(profile, thread, set->items[i].start_ns, INT64_MAX);
             i++)
            budget_add_stretch(&budget, &budgeting->time, idleness, thread, set->items[i].start_ns,
                               set->items[i].stop_ns);
    }
    covered_time_free(&covered);
    budget_settle(&budget);
    return budget;
}

static struct table *add_subject_part(const struct budgeting *budgeting, struct table *table)
{
    struct table *part = table_add_part(table, "subjects", "In each label and timer");
    table_set_columns(part, part_columns, COUNT_OF(part_columns));
    for (enum time_state state = budgeting->state_count; state < TIME_STATE_COUNT; state++) {
        part->columns.items[PART_NS + state].flags |= COLUMN_ABSENT;
        part->columns.items[PART_SHARE + state].flags |= COLUMN_ABSENT;
    }
    return part;
}

static void add_subject(const struct profile *profile, const struct instances *subject,
                        const struct budget *budget, struct table *part)
{
    const char *name = table_keep_text(part, instances_name(subject));
    struct row *row = table_add_row(part, (uint64_t)hash_text(name) << 1 | !subject->label);
    if (subject->label)
        row->label = name;
    else
        row->timer = (uint32_t)(subject->timer - profile->timers.items);
    row->cells[PART_NAME] = cell_text(name);
    row->cells[PART_KIND] = cell_text(subject->label ? "label" : "timer");
    row->cells[PART_ELAPSED] = cell_integer(budget_elapsed_ns(budget));
    row->cells[PART_WORKING] = cell_integer(budget_elapsed_ns(budget) - budget->idle_ns);
    row->cells[PART_IDLE] = cell_integer(budget->idle_ns);
    for (enum time_state state = 0; state < TIME_STATE_COUNT; state++) {
        row->cells[PART_NS + state] = cell_integer(budget->ns[state]);
        row->cells[PART_SHARE + state] = working_share(budget, state);
    }
}

static bool add_subjects(const struct budgeting *budgeting, struct progress *progress,
                         struct table *table, struct error *error)
{
    const struct profile *profile = budgeting->profile;
    struct table *part = NULL;
    struct instances subject;
    for (size_t index = 0; instances_next(profile, &index, &subject);) {
        if (!progress_report(progress, "dividing time", index,
                             profile->labels->count + profile->timers.count))
            return error_set(error, "interrupted");
        struct budget budget = budget_of_subject(budgeting, &subject);
        if (!budget_elapsed_ns(&budget))
            continue;
        part = part ? part : add_subject_part(budgeting, table);
        add_subject(profile, &subject, &budget, part);
    }
    return true;
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    const struct profile *profile = selection->profile;
    struct budgeting budgeting = {
        .profile = profile,
        .time = thread_time_of(selection),
        .idleness = idleness_find(selection),
        .state_count = profile->traits & STREAM_STATES ? TIME_STATE_COUNT : TIME_PREEMPTED,
    };
    add_whole(&budgeting, table);
    bool built = add_subjects(&budgeting, request->progress, table, error);
    thread_time_free(&budgeting.time);
    idleness_free(&budgeting.idleness);
    return built;
}

const struct view budget_view = {
    .name = "budget",
    .summary = "Where thread time went: running, waiting for a CPU, or blocked",
    .needs = NEEDS_SYMBOLS | NEEDS_TIMES,
    .build = build,
};
