#include "libhotspan/background_thread.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/process_tree.h"

int background_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

static bool is_ours(struct thread_id thread)
{
    struct thread_facts facts;
    return thread_facts_read(thread, &facts) && (!strcmp(facts.name, BACKGROUND_THREAD_MONITOR) ||
                                                 !strcmp(facts.name, BACKGROUND_THREAD_PMC));
}

static void find_whether_alone(void *result)
{
    pid_t pid = getpid();
    struct pid_list tids = {0};
    process_tree_threads(pid, &tids);
    bool alone = tids.count > 0;
    array_each (tid, &tids)
        alone = alone && (*tid == pid || is_ours((struct thread_id){pid, *tid}));
    array_free(&tids);
    *(bool *)result = alone;
}

bool background_thread_outlives_program(int64_t *next_check_ns)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns < *next_check_ns)
        return false;
    *next_check_ns = now_ns + BACKGROUND_THREAD_CHECK_MS * NS_PER_MS;
    pid_t pid = getpid();
    struct thread_facts leader;
    if (!thread_facts_read((struct thread_id){pid, pid}, &leader) || !leader.ending)
        return false;
    bool alone = false;
    memory_attempt(find_whether_alone, &alone);
    return alone;
}
