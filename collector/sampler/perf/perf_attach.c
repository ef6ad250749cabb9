/* Taking hold of processes, and letting go of them. */
#include <errno.h>
#include <unistd.h>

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

/* Returns 0, or the cause of the failure. */
static int attach_thread(struct attachment *attachment, struct thread_id thread)
{
    struct perf_tasks *tasks = attachment->tasks;
    if (!attachment->out_of_descriptors &&
        perf_watches_add(&tasks->watches, thread, attachment->period_ns, false)) {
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

static size_t count_threads(const struct pid_list *pids)
{
    struct pid_list tids = {0};
    size_t threads = 0;
    array_each (pid, pids) {
        process_tree_threads(*pid, &tids);
        threads += tids.count;
    }
    array_free(&tids);
    return threads;
}

bool perf_tasks_open(struct perf_tasks *tasks, const struct sampler_options *options,
                     struct error *error)
{
    struct pid_list pids = {0};
    list_processes(options, &pids);
    tasks->launched = tasks->surveyed = options->launched;
    tasks->attached.period_ns = options->period_ns;
    bool opened = perf_watches_init(&tasks->watches, options, count_threads(&pids), error);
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
