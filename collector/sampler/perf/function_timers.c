#include "sampler/perf/function_timers.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "sampler/perf/cost_budget.h"
#include "sampler/perf/function_breakpoints.h"
#include "sampler/perf/open_calls.h"
#include "unwind/unwinder.h"

enum { MAX_FUNCTIONS = 2, TELLING_UNMATCHED = 2 };

/* Of each thread's time. The collector's own wake-ups take some of the rest of the 5%. */
#define COST_SHARE 0.02
#define SAVINGS_NS (30 * NS_PER_MS)
#define FINISHING_DEBT_NS (10 * NS_PER_MS)

/* A program calls its functions as soon as it is loaded, so loading is watched closely. */
#define LOADING_NS (10 * NS_PER_MS)
#define LOADING_INTERVAL_NS (50 * NS_PER_US)
#define WATCHFUL_INTERVAL_NS NS_PER_MS

enum window_state { WINDOW_OPEN, WINDOW_FINISHING, WINDOW_CLOSED };

struct timed_thread {
    struct thread_id id;
    struct open_calls calls;
    struct cost_budget budget;
    int64_t ran_ns;
    uint64_t last_address, last_event_id; /* of its latest hit */
    int64_t last_ns;
};

/* A binary that a process has mapped anew. Its search begins there, past any older mapping. */
struct remapping {
    pid_t pid;
    uint64_t start;
};

struct timed_function {
    char *name;
    struct function_locator locator;
    uint32_t timer; /* NO_ID until it is found */
    ARRAY(struct function_breakpoints *) sets;
    struct id_map unsearched;           /* pids, each with 0 */
    ARRAY(struct remapping) remappings; /* since the last search */
    bool surveyed;
    ARRAY(struct timed_thread) threads;
    struct id_map thread_places;

    enum window_state window;
    int64_t window_ns;         /* when it was last opened, or is to be */
    struct cost_budget budget; /* of all threads together */
    int64_t budget_clock_ns;   /* goes by their CPU time, or by the wall clock if that is faster */

    uint64_t timed, unmatched;
    int64_t found_ns, closed_ns;
    bool rationed, turns_noted, failure_noted;
};

static struct timed_function **find_function(const struct function_timers *timers, const char *name)
{
    array_each (function, &timers->functions)
        if (strcmp((*function)->name, name) == 0)
            return function;
    return NULL;
}

static struct function_breakpoints *set_of(const struct timed_function *function, pid_t pid)
{
    array_each (set, &function->sets)
        array_each (member, &(*set)->pids)
            if (*member == pid)
                return *set;
    return NULL;
}

static void leave_set(struct timed_function *function, pid_t pid)
{
    struct function_breakpoints *set = set_of(function, pid);
    for (size_t at = set ? set->pids.count : 0; at-- > 0;)
        if (set->pids.items[at] == pid)
            set->pids.items[at] = set->pids.items[--set->pids.count];
}

static void drop_calls(struct timed_function *function, uint64_t *unmatched)
{
    array_each (thread, &function->threads)
        open_calls_drop(&thread->calls, unmatched);
}

static void free_set(struct function_breakpoints *set)
{
    function_breakpoints_free(set);
    free(set);
}

/* It is then looked for afresh. */
static void withdraw(struct timed_function *function)
{
    array_each (set, &function->sets)
        free_set(*set);
    array_free(&function->sets);
    drop_calls(function, &function->unmatched);
    function->surveyed = false;
}

static unsigned slots_of(const struct timed_function *function)
{
    unsigned slots = 0;
    array_each (set, &function->sets)
        slots = MAX(slots, (*set)->slots);
    return slots;
}

static void reserve_slots(struct function_timers *timers)
{
    unsigned slots = 0;
    array_each (function, &timers->functions)
        slots += slots_of(*function);
    if (timers->probes && slots > timers->breakpoints->reserved_slots)
        kernel_probes_withdraw(timers->probes);
    timers->breakpoints->reserved_slots = slots;
    if (!timers->probes || slots + 2 <= BREAKPOINT_SLOTS || timers->probes_noted)
        return;
    timers->probes_noted = true;
    stream_writer_note(timers->tasks->output.writer,
                       "time in system calls has no caller, while timing takes the breakpoints "
                       "that kernel probes need");
}

bool function_timers_start(struct function_timers *timers, const char *name,
                           struct function_locator locator, struct error *error)
{
    if (find_function(timers, name))
        return true;
    if (breakpoints_hit_ns(timers->breakpoints) < 0)
        return error_system(error, timers->breakpoints->failure,
                            "cannot time %s, since hardware breakpoints do not work here", name);
    if (timers->functions.count == MAX_FUNCTIONS)
        return error_set(error,
                         "cannot time %s as well as %s and %s: each takes two of the processor's "
                         "four breakpoints",
                         name, timers->functions.items[0]->name, timers->functions.items[1]->name);
    array_each (other, &timers->functions)
        if (slots_of(*other) > BREAKPOINT_SLOTS / MAX_FUNCTIONS)
            withdraw(*other);
    struct timed_function *function = memory_zeroed(1, sizeof *function);
    *function = (struct timed_function){memory_string(name), locator, NO_ID,
                                        .budget = {COST_SHARE, SAVINGS_NS, SAVINGS_NS}};
    array_push(&timers->functions, function);
    timers->changed_ns = timers->stepped_ns = clock_monotonic_ns();
    return true;
}

static void report_misses(const struct function_timers *timers,
                          const struct timed_function *function)
{
    if (function->timer == NO_ID)
        return;
    if (function->rationed)
        perf_tasks_notice(timers->tasks, "the calls of %s were timed during %.1f%% of the time",
                          function->name,
                          100 - 100.0 * (double)function->closed_ns /
                                    (double)MAX(timers->stepped_ns - function->found_ns, 1));
    if (function->unmatched)
        perf_tasks_notice(timers->tasks,
                          "%" PRIu64 " of %" PRIu64 " calls of %s are unmatched and not timed: no "
                          "return was seen, as after an exception or longjmp",
                          function->unmatched, function->unmatched + function->timed,
                          function->name);
    else if (!function->timed)
        perf_tasks_notice(timers->tasks,
                          "no call of %s returned while it was timed; inlined calls do not count",
                          function->name);
}

static void free_function(struct timed_function *function)
{
    withdraw(function);
    array_each (thread, &function->threads)
        array_free(&thread->calls);
    array_free(&function->threads);
    id_map_free(&function->thread_places);
    id_map_free(&function->unsearched);
    array_free(&function->remappings);
    free(function->name);
    free(function);
}

bool function_timers_stop(struct function_timers *timers, const char *name)
{
    struct timed_function **function = find_function(timers, name);
    if (!function)
        return false;
    report_misses(timers, *function);
    free_function(*function);
    *function = timers->functions.items[--timers->functions.count];
    reserve_slots(timers);
    return true;
}

void function_timers_clear(struct function_timers *timers, bool report)
{
    array_each (function, &timers->functions) {
        if (report)
            report_misses(timers, *function);
        free_function(*function);
    }
    array_free(&timers->functions);
}

enum function_search function_timers_search(const struct function_timers *timers, const char *name)
{
    struct timed_function **function = find_function(timers, name);
    if (!function)
        return FUNCTION_ABSENT;
    if (!(*function)->sets.count &&
        (!(*function)->surveyed || (*function)->unsearched.entries.count))
        return FUNCTION_PENDING;
    return (*function)->timer != NO_ID ? FUNCTION_FOUND : FUNCTION_ABSENT;
}

static void on_mapping(struct timed_function *function, pid_t pid,
                       const struct target_mapping *mapping)
{
    const struct function_breakpoints *set = set_of(function, pid);
    if (set && mapping->inode == set->inode && mapping->start != set->mapped_at) {
        array_push(&function->remappings, (struct remapping){pid, mapping->start});
    } else if (set && (mapping->inode == set->inode || !mapping->inode ||
                       set->placed[0].address - mapping->start >= mapping->length)) {
        return;
    }
    leave_set(function, pid);
    id_map_put(&function->unsearched, (uint32_t)pid, 0);
}

void function_timers_on_task(struct function_timers *timers, const struct perf_record *record)
{
    pid_t pid = record->thread.pid;
    struct target_mapping mapping;
    struct thread_id child, parent;
    array_each (entry, &timers->functions) {
        struct timed_function *function = *entry;
        if (record->type == PERF_RECORD_MMAP2 && perf_record_mapping(record, &mapping)) {
            on_mapping(function, pid, &mapping);
            if (mapping.inode && !set_of(function, pid))
                timers->changed_ns = record->time_ns;
        } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
            leave_set(function, pid);
            timers->changed_ns = record->time_ns;
        } else if (record->type == PERF_RECORD_FORK && perf_record_task(record, &child, &parent) &&
                   child.pid != pid) {
            struct function_breakpoints *set = set_of(function, pid);
            leave_set(function, child.pid);
            if (set && record->time_ns > set->installed_ns)
                array_push(&set->pids, child.pid);
            else
                id_map_put(&function->unsearched, (uint32_t)child.pid, 0);
        }
    }
}

void function_timers_on_loss(struct function_timers *timers)
{
    array_each (function, &timers->functions)
        drop_calls(*function, &(*function)->unmatched);
}

static struct timed_thread *thread_of(struct timed_function *function,
                                      const struct ledger_thread *thread, int64_t time_ns)
{
    uint32_t place = id_map_get(&function->thread_places, (uint32_t)thread->id.tid);
    if (place != NO_ID)
        return &function->threads.items[place];
    id_map_put(&function->thread_places, (uint32_t)thread->id.tid,
               (uint32_t)function->threads.count);
    array_push(&function->threads,
               (struct timed_thread){thread->id,
                                     .budget = {COST_SHARE, SAVINGS_NS, SAVINGS_NS, time_ns},
                                     thread->ran_ns});
    return array_last(&function->threads);
}

static void take_hit(struct function_timers *timers, struct timed_function *function,
                     struct function_breakpoints *set, struct timed_thread *thread,
                     const struct call_point *point, enum breakpoint_place place)
{
    int64_t start_ns;
    if (place == PLACE_ENTRY) {
        bool expected = function_breakpoints_expect(set, point->top);
        struct open_call call = {*point, expected && function->window == WINDOW_OPEN &&
                                             point->time_ns >= function->window_ns};
        open_calls_enter(&thread->calls, &call, &function->unmatched);
    } else if (open_calls_leave(&thread->calls, point, place == PLACE_RETURN_ADDRESS, &start_ns,
                                &function->unmatched)) {
        function->timed++;
        stream_writer_event(timers->tasks->output.writer,
                            &(struct event_record){function->timer, thread->id, 0, start_ns,
                                                   point->time_ns, point->time_ns - start_ns});
    }
}

void function_timers_on_hit(struct function_timers *timers, const struct ledger_thread *thread,
                            const struct perf_record *record, const struct target_capture *capture)
{
    const struct registers *registers = &capture->registers;
    struct call_point point = {record->time_ns, registers->values[REGISTER_IP],
                               registers->values[REGISTER_SP],
                               .word_bytes = registers->narrow ? 4 : 8};
    if (HAS_LINK_REGISTER) {
        point.top = return_address_strip(registers->values[REGISTER_LINK]);
        point.word_bytes = 0;
    } else if (capture->stack_bytes >= point.word_bytes) {
        memcpy(&point.top, capture->stack, point.word_bytes);
    }
    int64_t hit_ns = breakpoints_hit_ns(timers->breakpoints);
    array_each (entry, &timers->functions) {
        struct timed_function *function = *entry;
        struct function_breakpoints *set = set_of(function, thread->id.pid);
        const struct placed_breakpoint *placed =
            set ? function_breakpoints_at(set, point.address) : NULL;
        if (!placed)
            continue;
        struct timed_thread *timed = thread_of(function, thread, point.time_ns);
        /* Two events at one address report the same hit. */
        bool repeated = timed->last_address == point.address &&
                        timed->last_event_id != record->event_id &&
                        point.time_ns - timed->last_ns < hit_ns;
        timed->last_address = point.address;
        timed->last_event_id = record->event_id;
        timed->last_ns = point.time_ns;
        if (repeated)
            continue;
        /* The measured cost is without the record. */
        int64_t cost_ns = hit_ns * 5 / 4 * (int64_t)timers->functions.count;
        cost_budget_spend(&timed->budget, cost_ns);
        cost_budget_spend(&function->budget, cost_ns);
        take_hit(timers, function, set, timed, &point, placed->place);
    }
}

static void announce(struct function_timers *timers, struct timed_function *function,
                     const struct function_copies *copies, unsigned most_slots)
{
    function->timer = stream_writer_timer(timers->tasks->output.writer,
                                          &(struct timer_record){function->name, TIMER_TIMER});
    function->found_ns = timers->stepped_ns;
    if (copies->more || copies->count >= most_slots)
        perf_tasks_notice(timers->tasks,
                          "several functions are called %s, and only the largest are timed; name "
                          "another by its address, as OBJECT+0xSTART",
                          function->name);
}

static bool install(struct function_timers *timers, struct timed_function *function, pid_t pid,
                    const struct target_mapping *mapping, const struct function_copies *copies)
{
    const struct unwind_region *code =
        target_next_code(timers->tasks->output.target, pid, mapping->start, true);
    if (!code || code->start != mapping->start ||
        copies->code[0].address + code->bias - code->start >= code->length)
        return false;
    struct function_breakpoints *set = memory_zeroed(1, sizeof *set);
    unsigned most_slots = BREAKPOINT_SLOTS / (unsigned)timers->functions.count;
    if (!function_breakpoints_plan(set, code->module, code->bias, copies, most_slots)) {
        free(set);
        return false;
    }
    set->breakpoints = timers->breakpoints;
    set->inode = mapping->inode;
    set->mapped_at = mapping->start;
    set->on = function->window != WINDOW_CLOSED;
    array_push(&function->sets, set);
    reserve_slots(timers);
    function_breakpoints_install(set, pid);
    if (function->timer == NO_ID)
        announce(timers, function, copies, most_slots);
    return true;
}

/* Returns whether the search of that process is over. */
static bool search_process(struct function_timers *timers, struct timed_function *function,
                           pid_t pid, uint64_t address)
{
    bool pending = false;
    for (const struct target_mapping *mapping;
         (mapping = target_next_mapping(timers->tasks->output.target, pid, address));
         address = mapping->start + mapping->length) {
        struct function_copies copies = {0};
        enum function_search search =
            mapping->inode ? function->locator.locate(function->locator.context, function->name,
                                                      pid, mapping, &copies)
                           : FUNCTION_ABSENT;
        if (search == FUNCTION_FOUND && install(timers, function, pid, mapping, &copies))
            return true;
        pending |= search == FUNCTION_PENDING;
    }
    return !pending;
}

static void free_unused_sets(struct function_timers *timers, struct timed_function *function)
{
    for (size_t at = function->sets.count; at-- > 0;) {
        struct function_breakpoints *set = function->sets.items[at];
        for (size_t member = set->pids.count; member-- > 0;)
            if (id_map_get(&timers->tasks->processes, (uint32_t)set->pids.items[member]) == NO_ID)
                set->pids.items[member] = set->pids.items[--set->pids.count];
        if (!set->pids.count) {
            free_set(set);
            function->sets.items[at] = function->sets.items[--function->sets.count];
        }
    }
}

static void search(struct function_timers *timers, struct timed_function *function)
{
    free_unused_sets(timers, function);
    if (!function->surveyed)
        array_each (process, &timers->tasks->processes.entries)
            id_map_put(&function->unsearched, process->key, 0);
    function->surveyed = true;
    for (size_t at = function->unsearched.entries.count; at-- > 0;) {
        pid_t pid = (pid_t)function->unsearched.entries.items[at].key;
        uint64_t from = 0;
        array_each (remapping, &function->remappings)
            from = remapping->pid == pid ? remapping->start : from;
        if (set_of(function, pid) || search_process(timers, function, pid, from))
            id_map_remove(&function->unsearched, (uint32_t)pid);
    }
    function->remappings.count = 0;
}

struct thread_survey {
    int64_t ran_ns;
    int64_t lowest_ns; /* balance */
    bool calls_open;
};

/* Brings the threads' budgets up to date, and forgets those that have ended. */
static struct thread_survey survey_threads(struct function_timers *timers,
                                           struct timed_function *function, int64_t now_ns)
{
    struct thread_survey survey = {.lowest_ns = SAVINGS_NS};
    array_each (set, &function->sets)
        for (unsigned at = 0; at < (*set)->slots; at++)
            (*set)->placed[at].awaited = false;
    for (size_t at = function->threads.count; at-- > 0;) {
        struct timed_thread *timed = &function->threads.items[at];
        const struct ledger_thread *thread = ledger_find(&timers->tasks->ledger, timed->id.tid);
        struct function_breakpoints *set = set_of(function, timed->id.pid);
        if (!thread || thread->ended || !set) {
            open_calls_drop(&timed->calls, &function->unmatched);
            array_free(&timed->calls);
            id_map_put(&function->thread_places, (uint32_t)array_last(&function->threads)->id.tid,
                       (uint32_t)at);
            id_map_remove(&function->thread_places, (uint32_t)timed->id.tid);
            *timed = function->threads.items[--function->threads.count];
            continue;
        }
        survey.ran_ns += thread->ran_ns - timed->ran_ns;
        timed->ran_ns = thread->ran_ns;
        cost_budget_earn(&timed->budget, now_ns);
        survey.lowest_ns = MIN(survey.lowest_ns, timed->budget.balance_ns);
        array_each (call, &timed->calls) {
            struct placed_breakpoint *exit = function_breakpoints_at(set, call->entry.top);
            survey.calls_open |= call->timed;
            if (exit)
                exit->awaited |= call->timed;
        }
    }
    return survey;
}

static void ration(struct function_timers *timers, struct timed_function *function, int64_t now_ns)
{
    int64_t passed_ns = now_ns - timers->stepped_ns;
    struct thread_survey survey = survey_threads(timers, function, now_ns);
    function->budget_clock_ns += MAX(survey.ran_ns, passed_ns);
    cost_budget_earn(&function->budget, function->budget_clock_ns);
    int64_t balance_ns = MIN(survey.lowest_ns, function->budget.balance_ns);
    bool paused = timers->tasks->ledger.paused;
    if (function->window != WINDOW_OPEN && !paused)
        function->closed_ns += passed_ns;

    if (function->window == WINDOW_OPEN && balance_ns <= 0) {
        function->window = WINDOW_FINISHING;
        if (!function->rationed)
            perf_tasks_notice(timers->tasks,
                              "%s is called too often to time every call for under 5%% of a "
                              "thread's time, so a fair part is timed; its count and sum are low",
                              function->name);
        function->rationed = true;
    }
    if (paused || (function->window == WINDOW_FINISHING &&
                   (!survey.calls_open || balance_ns < -FINISHING_DEBT_NS))) {
        uint64_t cut_short = 0;
        drop_calls(function, paused ? &cut_short : &function->unmatched);
        function->window = WINDOW_CLOSED;
    } else if (function->window != WINDOW_OPEN && balance_ns > 0) {
        function->window = WINDOW_OPEN;
        function->window_ns = now_ns;
    }
    array_each (set, &function->sets)
        function_breakpoints_switch(*set, function->window != WINDOW_CLOSED);
}

static void follow_callers(struct function_timers *timers, struct timed_function *function,
                           struct function_breakpoints *set, int64_t now_ns)
{
    /* Its indirect jump has turned out to be a tail call. */
    if (set->uncertain && !set->follows_callers && function->unmatched >= TELLING_UNMATCHED) {
        set->follows_callers = true;
        set->slots = MAX(set->slots, BREAKPOINT_SLOTS / (unsigned)timers->functions.count);
        reserve_slots(timers);
    }
    function_breakpoints_move(set, now_ns);
    if (set->takes_turns && !function->turns_noted)
        perf_tasks_notice(timers->tasks,
                          "%s has more exits and more callers than there are breakpoints, so its "
                          "callers are timed in turns; its count and sum are low",
                          function->name);
    if (set->failure && !function->failure_noted)
        perf_tasks_notice(timers->tasks, "%s is not timed in every thread: %s", function->name,
                          set->failure == ENOSPC   ? "another program holds their breakpoints"
                          : set->failure == EMFILE ? "raise `ulimit -n`"
                                                   : strerror(set->failure));
    function->turns_noted |= set->takes_turns;
    function->failure_noted |= set->failure != 0;
}

void function_timers_step(struct function_timers *timers, int64_t now_ns)
{
    array_each (entry, &timers->functions) {
        struct timed_function *function = *entry;
        ration(timers, function, now_ns);
        search(timers, function);
        array_each (set, &function->sets)
            follow_callers(timers, function, *set, now_ns);
    }
    if (timers->functions.count)
        reserve_slots(timers);
    timers->stepped_ns = now_ns;
}

static bool needs_watching(const struct timed_function *function, int64_t now_ns)
{
    if (function->timer == NO_ID || function->unsearched.entries.count)
        return true;
    if (function->window == WINDOW_CLOSED)
        return false;
    /* Its first calls show where it returns to. */
    return function->budget.balance_ns < SAVINGS_NS / 2 || !function->timed ||
           now_ns - function->found_ns < LOADING_NS;
}

int64_t function_timers_due_ns(const struct function_timers *timers)
{
    int64_t now_ns = timers->stepped_ns;
    array_each (function, &timers->functions)
        if (now_ns - timers->changed_ns < LOADING_NS && !(*function)->sets.count)
            return now_ns + LOADING_INTERVAL_NS;
    array_each (function, &timers->functions)
        if (needs_watching(*function, now_ns))
            return now_ns + WATCHFUL_INTERVAL_NS;
    return timers->functions.count ? now_ns + 8 * WATCHFUL_INTERVAL_NS : SAMPLER_NEVER;
}
