#include "sampler/perf/perf_waits.h"

#include "proc/proc.h"

/* A wait is looked at for certain once it is this old. Of the younger ones, which are mostly over
 * before anyone could look, one is taken each time: short waits are sampled. */
#define MATURE_NS (2 * NS_PER_MS)
#define INTERVAL_NS (8 * NS_PER_MS)
/* Samples must not pile up meanwhile. */
#define LOOK_BUDGET_NS (3 * NS_PER_MS)
#define REST_NS (2 * NS_PER_SECOND)

void perf_waits_free(struct perf_waits *waits)
{
    array_free(&waits->peeked);
}

static struct perf_ring *exact_ring(const struct perf_watches *watches, size_t place)
{
    return watches->roles > PERF_ROLE_WAITS ? &perf_watches_rings(watches, PERF_ROLE_WAITS)[place]
                                            : NULL;
}

static void rest(struct perf_waits *waits, struct perf_tasks *tasks)
{
    if (!waits->rest_until_ns)
        stream_writer_note(tasks->output.writer,
                           "threads switched too often for every wait to get its stack, so at "
                           "times the short waits were sampled");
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
    struct stack_record stack = target_unwind(tasks->output.target, thread->id, &sample.capture);
    stream_writer_wait_stack(tasks->output.writer, thread->since_ns, thread->id, &stack);
    thread->wants_stack = false;
}

/* The kernel takes the stack just before it writes the switch. */
void perf_waits_on_switch(struct perf_waits *waits, struct perf_tasks *tasks, size_t place,
                          struct ledger_thread *thread, int64_t time_ns)
{
    struct perf_ring *ring = exact_ring(&tasks->watches, place);
    if (!ring)
        return;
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

/* Marks the threads that have written a record since the drain. */
static void peek(struct perf_waits *waits, struct perf_tasks *tasks)
{
    struct perf_ring *rings = perf_watches_rings(&tasks->watches, PERF_ROLE_TASKS);
    for (size_t place = 0; place < tasks->watches.cpus; place++) {
        uint64_t *position = &waits->peeked.items[place];
        struct perf_record record;
        perf_ring_refresh(&rings[place]);
        for (; perf_ring_read(&rings[place], *position, PERF_ROLE_TASKS, &record);
             *position += record.size) {
            struct ledger_thread *thread = ledger_find(&tasks->ledger, record.thread.tid);
            if (thread)
                thread->ran_since_read = true;
        }
    }
}

static void report_hidden_waits(struct perf_waits *waits, const struct perf_tasks *tasks, pid_t pid)
{
    /* With exact stacks, only the waits that began before the attach go without. */
    if (waits->hidden_noticed || exact_ring(&tasks->watches, 0))
        return;
    waits->hidden_noticed = true;
    bool yama = !tasks->launched && proc_setting("kernel/yama/ptrace_scope", 0) > 0;
    perf_tasks_notice(tasks, "the waits of process %d have times but no stacks, since %s", pid,
                      yama ? "kernel.yama.ptrace_scope hides them; launch it with `hotspan "
                             "record`, or attach with sudo"
                           : "/proc hides them from this user; record with sudo");
}

static void look_at(struct perf_waits *waits, struct perf_tasks *tasks,
                    struct ledger_thread *thread)
{
    struct stack_record stack;
    thread->wants_stack = false;
    if (thread->hidden)
        return;
    enum target_wait found = target_blocked_stack(tasks->output.target, thread->id, &stack);
    thread->hidden = found == TARGET_WAIT_DENIED;
    if (thread->hidden)
        report_hidden_waits(waits, tasks, thread->id.pid);
    if (found != TARGET_WAIT_FOUND)
        return;
    peek(waits, tasks);
    if (!thread->ran_since_read)
        stream_writer_wait_stack(tasks->output.writer, thread->since_ns, thread->id, &stack);
}

void perf_waits_look(struct perf_waits *waits, struct perf_tasks *tasks, int64_t drained_ns)
{
    struct ledger *ledger = &tasks->ledger;
    array_resize(&waits->peeked, tasks->watches.cpus);
    for (size_t place = 0; place < tasks->watches.cpus; place++)
        waits->peeked.items[place] =
            perf_watches_rings(&tasks->watches, PERF_ROLE_TASKS)[place].tail;

    int64_t stop_ns = ledger->waiting.count ? clock_monotonic_ns() + LOOK_BUDGET_NS : 0;
    bool in_time = true, young_taken = false;
    size_t kept = 0;
    array_each (tid, &ledger->waiting) {
        struct ledger_thread *thread = ledger_find(ledger, *tid);
        if (!thread)
            continue;
        bool young = drained_ns - thread->since_ns < MATURE_NS;
        if (thread->wants_stack && !thread->ran_since_read && in_time && !(young && young_taken)) {
            look_at(waits, tasks, thread);
            young_taken |= young;
            in_time = clock_monotonic_ns() < stop_ns;
        }
        thread->queued = thread->wants_stack;
        if (thread->queued)
            ledger->waiting.items[kept++] = *tid;
    }
    ledger->waiting.count = kept;
}

int64_t perf_waits_interval_ns(const struct perf_tasks *tasks)
{
    return tasks->ledger.waiting.count ? INTERVAL_NS - MATURE_NS : INTERVAL_NS;
}
