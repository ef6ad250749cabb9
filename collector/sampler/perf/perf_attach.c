/* Taking hold of processes, and letting go of them. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compatibility.h"
#include "proc/proc.h"
#include "proc/process_tree.h"
#include "sampler/perf/perf_tasks.h"
#include "target/refusal.h"

/* A program that never stops starting threads has new ones on every pass, but by then they descend
 * from threads that we hold. */
enum { MAX_PASSES = 6 };

struct attachment {
    struct perf_tasks *tasks;
    int64_t period_ns;
    struct id_map tried; /* by tid */
    struct id_map held;  /* processes with a watch, by pid */
    bool out_of_descriptors;
};

/* Where inherited events for all would be too many, they go to the first thread, which is the
 * likeliest to start more, and to a few of those that are at work. */
static bool watch_thread(struct perf_watches *watches, struct thread_id thread, int64_t period_ns)
{
    struct thread_facts facts;
    bool inherits =
        !watches->layout.threads || !watches->all.count ||
        (perf_watches_can_afford(watches, 2) &&
         (thread.tid == thread.pid || (thread_facts_read(thread, &facts) && facts.state == 'R')));
    if (!inherits && perf_watches_add_own(watches, thread, period_ns))
        return true;
    return perf_watches_add(watches, thread, period_ns, false);
}

/* Returns 0, or the cause of the failure. */
static int attach_thread(struct attachment *attachment, struct thread_id thread)
{
    struct perf_tasks *tasks = attachment->tasks;
    if (!attachment->out_of_descriptors &&
        watch_thread(&tasks->watches, thread, attachment->period_ns)) {
        id_map_put(&attachment->held, (uint32_t)thread.pid, 0);
        return 0;
    }
    int cause = attachment->out_of_descriptors ? EMFILE : errno;
    if (cause != ESRCH)
        id_map_put(&tasks->left_out, (uint32_t)thread.tid, 0);
    if (cause == EMFILE || cause == ENFILE) {
        attachment->out_of_descriptors = true;
        tasks->refused_threads++;
    }
    return cause;
}

/* With too few descriptors for all, the threads that are at work matter most, after the main one,
 * which is the likeliest to start more. */
static void put_running_first(pid_t pid, struct pid_list *tids)
{
    size_t running = 0;
    array_each (tid, tids) {
        struct thread_facts facts;
        if (*tid == pid ||
            (thread_facts_read((struct thread_id){pid, *tid}, &facts) && facts.state == 'R')) {
            pid_t displaced = tids->items[running];
            tids->items[running++] = *tid;
            *tid = displaced;
        }
    }
}

/* Returns why a thread could not be had, or 0. */
static int attach_process(struct attachment *attachment, pid_t pid)
{
    struct pid_list tids = {0};
    int failure = 0;
    process_tree_threads(pid, &tids);
    put_running_first(pid, &tids);
    array_each (tid, &tids) {
        if (id_map_get(&attachment->tried, (uint32_t)*tid) != NO_ID)
            continue;
        id_map_put(&attachment->tried, (uint32_t)*tid, 0);
        int cause = attach_thread(attachment, (struct thread_id){pid, *tid});
        failure = cause && cause != ESRCH ? cause : failure;
    }
    array_free(&tids);
    return failure;
}

static bool attach_pass(struct attachment *attachment, const struct sampler_options *options,
                        const struct pid_list *pids, struct error *error)
{
    for (size_t at = 0; at < pids->count; at++) {
        pid_t pid = pids->items[at];
        int cause = attach_process(attachment, pid);
        if (id_map_get(&attachment->held, (uint32_t)pid) != NO_ID)
            continue;
        bool crowded_out = attachment->out_of_descriptors && attachment->held.entries.count;
        if (at < options->pid_count && !crowded_out)
            return refusal_explain(pid, REFUSED_PERF_EVENT, cause ? cause : ESRCH, error);
        attachment->tasks->refused_processes += cause != 0;
    }
    return true;
}

static void list_processes(const struct sampler_options *options, struct pid_list *pids)
{
    pids->count = 0;
    for (size_t at = 0; at < options->pid_count; at++)
        array_push(pids, options->pids[at]);
    if (options->children && !options->launched)
        process_tree_add_descendants(pids);
}

static bool attach(struct perf_tasks *tasks, const struct sampler_options *options,
                   struct pid_list *pids, struct error *error)
{
    struct attachment attachment = {.tasks = tasks, .period_ns = options->period_ns};
    /* A program that records itself leaves out the thread that does the recording. */
    id_map_put(&attachment.tried, (uint32_t)gettid(), 0);
    id_map_put(&tasks->left_out, (uint32_t)gettid(), 0);
    bool attached = true;
    for (int pass = 0; attached && pass < MAX_PASSES; pass++) {
        size_t known = attachment.tried.entries.count;
        attached = attach_pass(&attachment, options, pids, error);
        if (attachment.tried.entries.count == known || attachment.out_of_descriptors)
            break;
        list_processes(options, pids);
    }
    id_map_free(&attachment.tried);
    id_map_free(&attachment.held);
    return attached;
}

struct pid_list perf_tasks_list_threads(const struct sampler_options *options)
{
    struct pid_list pids = {0}, tids = {0}, all = {0};
    list_processes(options, &pids);
    array_each (pid, &pids) {
        process_tree_threads(*pid, &tids);
        array_each (tid, &tids)
            array_push(&all, *tid);
    }
    array_free(&tids);
    array_free(&pids);
    return all;
}

bool perf_tasks_open(struct perf_tasks *tasks, const struct sampler_options *options,
                     struct error *error)
{
    struct pid_list pids = {0};
    list_processes(options, &pids);
    tasks->launched = tasks->surveyed = options->launched;
    tasks->attached.period_ns = options->period_ns;
    struct pid_list tids = perf_tasks_list_threads(options);
    bool opened = perf_watches_init(&tasks->watches, options, &tids, error);
    array_free(&tids);
    if (opened && options->launched) {
        bool *enabled = tasks->watches.enabled;
        enabled[PERF_ROLE_TASKS] = true;
        enabled[PERF_ROLE_SAMPLES] = enabled[PERF_ROLE_WAITS] = !options->paused;
        opened = perf_tasks_launch(tasks, options->pids[0], options->period_ns, error);
    } else if (opened) {
        opened = attach(tasks, options, &pids, error);
    }
    array_free(&pids);
    return opened;
}

void perf_tasks_free(struct perf_tasks *tasks)
{
    ledger_free(&tasks->ledger);
    perf_watches_free(&tasks->watches);
    id_map_free(&tasks->processes);
    id_map_free(&tasks->left_out);
    array_free(&tasks->unwatched);
}

bool perf_tasks_launch(struct perf_tasks *tasks, pid_t pid, int64_t period_ns, struct error *error)
{
    struct thread_id thread = {pid, pid};
    struct perf_watch *watch = perf_watches_add(&tasks->watches, thread, period_ns, true);
    if (!watch)
        return error_system(error, errno, "cannot open perf_event on the command");
    ledger_add(&tasks->ledger, thread, &watch->lineage);
    id_map_put(&tasks->processes, (uint32_t)pid, 1);
    return true;
}

void perf_tasks_retire_launches(struct perf_tasks *tasks)
{
    struct perf_watches *watches = &tasks->watches;
    for (size_t at = tasks->launched ? watches->all.count : 0; at-- > 0;) {
        const struct perf_watch *watch = watches->all.items[at];
        if (watch->lineage.threads)
            continue;
        /* The kernel gives a last reading for every thread but the first. */
        if (!watches->config.switches) {
            int64_t total_ns = perf_watch_totals(watches, watch, PERF_ROLE_SAMPLES).count;
            ledger_unsampled(&tasks->ledger, watch->thread, watch->lineage.ended_ns,
                             total_ns - watch->lineage.seen_ns);
        }
        perf_watches_remove(watches, at);
    }
}

static void attach_late(struct perf_tasks *tasks, struct thread_id id, int64_t time_ns)
{
    int64_t used_ns = proc_schedule_read(id).cpu_ns;
    bool watched = watch_thread(&tasks->watches, id, tasks->attached.period_ns);
    if (!watched)
        id_map_put(&tasks->left_out, (uint32_t)id.tid, 0);
    if (perf_tasks_survey_thread(tasks, id, time_ns)) {
        ledger_unsampled(&tasks->ledger, id, time_ns, used_ns);
        if (id.tid == id.pid)
            target_read_maps(tasks->output.target, id.pid);
        return;
    }
    if (id.tid == id.pid)
        stream_writer_count(tasks->output.writer, COUNTER_MISSED_PROCESSES, 1);
    if (!tasks->miss_noticed)
        perf_tasks_notice(tasks,
                          "thread %d was missed: with this many threads and CPUs, the first that "
                          "each one starts is attached to a few milliseconds late",
                          id.tid);
    tasks->miss_noticed = true;
}

/* Each may have started others by now, of which no record tells. */
static void attach_unwatched(struct perf_tasks *tasks, int64_t time_ns)
{
    struct pid_list pids = {0}, tids = {0};
    struct id_map searched = {0};
    array_each (id, &tasks->unwatched) {
        attach_late(tasks, *id, time_ns);
        if (id->tid == id->pid)
            array_push(&pids, id->pid);
    }
    if (pids.count)
        process_tree_add_descendants(&pids);
    array_each (id, &tasks->unwatched)
        array_push(&pids, id->pid);
    array_each (pid, &pids) {
        if (id_map_get(&searched, (uint32_t)*pid) != NO_ID)
            continue;
        id_map_put(&searched, (uint32_t)*pid, 0);
        process_tree_threads(*pid, &tids);
        array_each (tid, &tids)
            if (!ledger_find(&tasks->ledger, *tid) &&
                id_map_get(&tasks->left_out, (uint32_t)*tid) == NO_ID)
                attach_late(tasks, (struct thread_id){*pid, *tid}, time_ns);
    }
    tasks->unwatched.count = 0;
    id_map_free(&searched);
    array_free(&tids);
    array_free(&pids);
}

void perf_tasks_review_watches(struct perf_tasks *tasks, int64_t time_ns)
{
    struct perf_watches *watches = &tasks->watches;
    bool promoted = false; /* which takes long enough for the rings to need another pass */
    for (size_t at = watches->own.count; at-- > 0;) {
        struct thread_watch *watch = watches->own.items[at];
        const struct ledger_thread *thread = ledger_find(&tasks->ledger, watch->thread.tid);
        if (!thread || thread->ended || (watch->promoted_ns && !thread->single_clock)) {
            perf_watches_remove_own(watches, at);
        } else if (!watch->promoted_ns &&
                   (watch->promotion == PROMOTION_NEEDED ||
                    (watch->promotion && !promoted && perf_watches_can_afford(watches, 1)))) {
            promoted = true;
            watch->promotion = PROMOTION_NONE;
            if (perf_watches_add(watches, watch->thread, tasks->attached.period_ns, false))
                watch->promoted_ns = clock_monotonic_ns();
        }
    }
    if (tasks->unwatched.count)
        attach_unwatched(tasks, time_ns);
}
