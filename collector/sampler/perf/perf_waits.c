#include "sampler/perf/perf_waits.h"

#include "proc/proc.h"

#define LEAST_MATURE_NS (2 * NS_PER_MS)
#define MOST_MATURE_NS NS_PER_SECOND
#define INTERVAL_NS (8 * NS_PER_MS)
/* At first short waits are looked for more often, so as to have an estimate soon. */
#define EAGER_INTERVAL_NS (2 * NS_PER_MS)
/* The budgets, as perf_tasks_charge_ns counts them. */
#define EAGER_ALLOWANCE_NS (100 * NS_PER_MS)
#define YOUNG_SHARE 0.015
#define YOUNG_SAVINGS_NS (5 * NS_PER_MS)
#define MATURE_SHARE 0.02
#define MATURE_SAVINGS_NS (100 * NS_PER_MS)
/* Samples must not pile up meanwhile. */
#define LOOK_BUDGET_NS (3 * NS_PER_MS)
#define REST_NS (2 * NS_PER_SECOND)
enum { YOUNG_WAITS_PER_LOOK = 4, READINGS_PER_LOOK = 8, PREEMPTED_NS_PER_READING = 200000 };

struct pending_wait {
    struct thread_id thread;
    int64_t time_ns;
    struct stack_record stack; /* its frames follow those of the one before */
    bool wants_stack, has_object;
    struct wait_record object;
};

struct perf_waits perf_waits_begin(int64_t now_ns)
{
    return (struct perf_waits){
        .young_budget = {0, EAGER_ALLOWANCE_NS, EAGER_ALLOWANCE_NS, now_ns},
        .mature_budget = {MATURE_SHARE, MATURE_SAVINGS_NS, MATURE_SAVINGS_NS, now_ns},
        .mature_ns = LEAST_MATURE_NS,
        .eager = true,
        .random_state = {(unsigned short)now_ns, (unsigned short)(now_ns >> 16)},
    };
}

void perf_waits_free(struct perf_waits *waits)
{
    array_free(&waits->seen);
    array_free(&waits->frames);
    string_pool_free(&waits->names);
}

static bool has_exact_stacks(const struct perf_watches *watches)
{
    return watches->roles > PERF_ROLE_WAITS;
}

static void rest(struct perf_waits *waits, struct perf_tasks *tasks)
{
    if (!waits->rest_until_ns)
        stream_writer_note(tasks->output.writer,
                           "short waits were sampled, at times when threads switched too often "
                           "for every wait to get its stack");
    waits->rest_until_ns = clock_monotonic_ns() + REST_NS;
    if (tasks->watches.enabled[PERF_ROLE_WAITS])
        perf_watches_enable(&tasks->watches, PERF_ROLE_WAITS, false);
}

static void write_exact(struct perf_tasks *tasks, const struct perf_record *record,
                        struct ledger_thread *thread)
{
    struct perf_sample sample;
    if (thread->state == THREAD_ABSENT || tasks->ledger.paused ||
        !perf_record_sample(record, &tasks->watches.config.features, &sample))
        return;
    struct thread_memory memory = {0};
    sample.capture.memory = &memory;
    struct stack_record stack = target_unwind(tasks->output.target, thread->id, &sample.capture);
    /* An interpreter's frames are not in the copy. Such a wait is looked at or estimated. */
    bool lacks_script = memory.recipe.follow && stack.root != ROOT_WHOLE;
    thread_memory_free(&memory);
    if (lacks_script)
        return;
    stream_writer_wait_stack(tasks->output.writer, thread->since_ns, thread->id, &stack);
    thread->has_exact_stack = stack.root == ROOT_WHOLE;
}

/* The kernel takes the stack just before it writes the switch. */
void perf_waits_on_switch(struct perf_waits *waits, struct perf_tasks *tasks,
                          struct perf_ring *ring, struct ledger_thread *thread, int64_t time_ns)
{
    perf_ring_refresh(ring);
    struct perf_record record;
    while (perf_ring_read(ring, ring->tail, PERF_ROLE_WAITS, &record) &&
           record.time_ns <= time_ns) {
        if (record.type == PERF_RECORD_LOST)
            rest(waits, tasks);
        else if (record.type == PERF_RECORD_SAMPLE && record.thread.tid == thread->id.tid &&
                 record.time_ns >= thread->ran_from_ns)
            write_exact(tasks, &record, thread);
        perf_ring_release(ring, ring->tail + record.size);
    }
}

static void report_hidden_waits(struct perf_waits *waits, const struct perf_tasks *tasks, pid_t pid)
{
    /* With exact stacks, only the waits that began before the attach go without. */
    if (waits->hidden_noticed || has_exact_stacks(&tasks->watches))
        return;
    waits->hidden_noticed = true;
    bool yama = !tasks->launched && proc_setting("kernel/yama/ptrace_scope", 0) > 0;
    perf_tasks_notice(tasks, "the waits of process %d have times but no stacks, since %s", pid,
                      yama ? "kernel.yama.ptrace_scope hides them; launch it with `hotspan "
                             "record`, or attach with sudo"
                           : "/proc hides them from this user; record with sudo");
}

static const char *keep_name(struct perf_waits *waits, const char *name)
{
    return name ? string_pool_keep(&waits->names, name) : NULL;
}

static void look_at(struct perf_waits *waits, struct perf_tasks *tasks,
                    struct ledger_thread *thread)
{
    struct target *target = tasks->output.target;
    /* The kernel's own stacks are better, as they have its frames too. */
    struct pending_wait seen = {thread->id,
                                .wants_stack = !has_exact_stacks(&tasks->watches) ||
                                               !tasks->watches.enabled[PERF_ROLE_WAITS] ||
                                               (thread->wants_stack && !thread->has_exact_stack)};
    thread->wants_stack = false;
    if (thread->hidden || thread->ended)
        return;
    enum target_wait found = target_blocked_stack(target, thread->id, &seen.stack);
    thread->hidden = found == TARGET_WAIT_DENIED;
    if (thread->hidden)
        report_hidden_waits(waits, tasks, thread->id.pid);
    if (found != TARGET_WAIT_FOUND)
        return;
    for (uint32_t i = 0; i < seen.stack.depth; i++) {
        struct frame_record frame = seen.stack.frames[i];
        frame.name = keep_name(waits, frame.name);
        frame.file = keep_name(waits, frame.file);
        array_push(&waits->frames, frame);
    }
    seen.time_ns = target_blocked_ns(target);
    seen.has_object = target_wait_object(target, thread->id, thread->since_ns, &seen.object);
    seen.object.name = seen.has_object ? keep_name(waits, seen.object.name) : NULL;
    array_push(&waits->seen, seen);
}

void perf_waits_write_seen(struct perf_waits *waits, struct perf_tasks *tasks)
{
    size_t first_frame = 0;
    array_each (seen, &waits->seen) {
        seen->stack.frames = seen->stack.depth ? waits->frames.items + first_frame : NULL;
        first_frame += seen->stack.depth;
        if (seen->wants_stack)
            stream_writer_wait_stack(tasks->output.writer, seen->time_ns, seen->thread,
                                     &seen->stack);
        if (seen->has_object)
            stream_writer_wait_object(tasks->output.writer, seen->time_ns, seen->thread,
                                      &seen->object, false);
        struct ledger_thread *thread = ledger_find(&tasks->ledger, seen->thread.tid);
        if (thread && thread->since_ns <= seen->time_ns)
            thread->wants_stack = false;
    }
    waits->seen.count = waits->frames.count = 0;
    string_pool_free(&waits->names);
}

/* The second figure of schedstat is all the time that the thread has waited for a CPU. What its
 * preemptions do not explain came after wake-ups, for which the kernel writes no record. */
static void read_wake_latency(struct perf_tasks *tasks, struct ledger_thread *thread,
                              int64_t time_ns)
{
    struct proc_schedule schedule = proc_schedule_read(thread->id);
    bool is_read = schedule.cpu_ns > 0;
    if (is_read)
        ledger_reconcile(&tasks->ledger, thread, schedule.cpu_ns, time_ns,
                         clock_monotonic_ns() - time_ns);
    if (is_read && thread->reading_ns && thread->wake_count && !tasks->ledger.paused)
        stream_writer_wake_latency(
            tasks->output.writer, MIN(thread->reading_ns, time_ns), time_ns, thread->id,
            schedule.waiting_ns - thread->run_queue_ns - thread->preempted_ns);
    thread->run_queue_ns = schedule.waiting_ns;
    thread->reading_ns = is_read ? time_ns : 0;
    thread->preempted_ns = thread->wake_count = 0;
}

static void read_wake_latencies(struct perf_tasks *tasks, int64_t drained_ns)
{
    struct ledger *ledger = &tasks->ledger;
    size_t kept = 0, taken = 0;
    array_each (tid, &ledger->scheduled) {
        struct ledger_thread *thread = ledger_find(ledger, *tid);
        if (!thread || thread->ended)
            continue;
        /* A preemption that ends before the reading would be taken for a wake-up's latency. */
        if (taken == READINGS_PER_LOOK || thread->state == THREAD_PREEMPTED) {
            ledger->scheduled.items[kept++] = *tid;
            continue;
        }
        thread->reading_is_due = false;
        if (thread->wake_count || !thread->reading_ns ||
            thread->preempted_ns > PREEMPTED_NS_PER_READING) {
            read_wake_latency(tasks, thread, drained_ns);
            taken++;
        }
    }
    ledger->scheduled.count = kept;
}

static void look_on_budget(struct perf_waits *waits, struct perf_tasks *tasks,
                           struct ledger_thread *thread, struct cost_budget *budget)
{
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    look_at(waits, tasks, thread);
    cost_budget_spend(budget, perf_tasks_charge_ns(tasks, began_ns));
}

static void look_at_waiting(struct perf_waits *waits, struct perf_tasks *tasks, int64_t drained_ns,
                            bool samples_young)
{
    struct ledger *ledger = &tasks->ledger;
    int64_t stop_ns = ledger->waiting.count ? clock_monotonic_ns() + LOOK_BUDGET_NS : 0;
    size_t kept = 0, young_count = 0, young_taken = 0;
    size_t candidates = MAX(waits->young_count, 1);
    array_each (tid, &ledger->waiting) {
        struct ledger_thread *thread = ledger_find(ledger, *tid);
        if (!thread)
            continue;
        /* One that has blocked lately is looked at even if it ran at the drain, so that the chance
         * of seeing a wait does not depend on what came just before it. */
        bool young = drained_ns - thread->since_ns < waits->mature_ns && !ledger->paused;
        young_count += young;
        bool chosen =
            young ? samples_young && young_taken < 2 * (size_t)YOUNG_WAITS_PER_LOOK &&
                        (size_t)nrand48(waits->random_state) % candidates < YOUNG_WAITS_PER_LOOK
                  : thread->wants_stack;
        young_taken += young && chosen;
        if (chosen && clock_monotonic_ns() < stop_ns)
            look_on_budget(waits, tasks, thread,
                           young ? &waits->young_budget : &waits->mature_budget);
        thread->queued = thread->wants_stack;
        if (thread->queued)
            ledger->waiting.items[kept++] = *tid;
    }
    ledger->waiting.count = kept;
    waits->young_count = young_count;
}

void perf_waits_look(struct perf_waits *waits, struct perf_tasks *tasks, int64_t drained_ns)
{
    if (waits->eager && !cost_budget_allows(&waits->young_budget)) {
        waits->eager = false;
        waits->young_budget = (struct cost_budget){YOUNG_SHARE, YOUNG_SAVINGS_NS, 0, drained_ns};
    }
    cost_budget_earn(&waits->young_budget, drained_ns);
    cost_budget_earn(&waits->mature_budget, drained_ns);
    bool samples_young = cost_budget_allows(&waits->young_budget);
    if (samples_young && tasks->ledger.scheduled.count) {
        int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        read_wake_latencies(tasks, drained_ns);
        cost_budget_spend(&waits->young_budget, perf_tasks_charge_ns(tasks, began_ns));
    }
    perf_waits_write_seen(waits, tasks);
    int64_t balance_ns = waits->mature_budget.balance_ns;
    look_at_waiting(waits, tasks, drained_ns, samples_young);
    if (cost_budget_allows(&waits->mature_budget))
        waits->mature_ns = MAX(waits->mature_ns - waits->mature_ns / 64, LEAST_MATURE_NS);
    else if (waits->mature_budget.balance_ns < balance_ns)
        waits->mature_ns = MIN(waits->mature_ns + waits->mature_ns / 4, MOST_MATURE_NS);
}

int64_t perf_waits_interval_ns(const struct perf_waits *waits, const struct perf_tasks *tasks)
{
    if (waits->young_count && waits->eager)
        return EAGER_INTERVAL_NS;
    bool tightens = tasks->ledger.waiting.count && waits->mature_ns == LEAST_MATURE_NS;
    return tightens ? INTERVAL_NS - LEAST_MATURE_NS : INTERVAL_NS;
}
