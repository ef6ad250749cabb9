/* <monitor.h>. */
#include <errno.h>
#include <monitor.h>
#include <pthread.h>

#include "base/output_file.h"
#include "libhotspan/monitor/gmon_writer.h"
#include "libhotspan/monitor/pc_sampler.h"

static struct {
    pthread_mutex_t lock;
    const struct pc_sampler *sampler; /* NULL while not monitoring */
    struct histogram histogram;
    struct output_file file; /* too large for the stack of some threads */
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_state(void)
{
    pthread_mutex_lock(&state.lock);
}

static void unlock_state(void)
{
    pthread_mutex_unlock(&state.lock);
}

static void forget_in_child(void)
{
    if (state.sampler)
        state.sampler->abandon();
    state.sampler = NULL;
    unlock_state();
}

__attribute__((constructor(102))) static void guard_against_fork(void)
{
    pthread_atfork(lock_state, unlock_state, forget_in_child);
}

static int start(uintptr_t low, uintptr_t high, struct histogram histogram)
{
    if (!histogram.counters || !histogram.count || histogram.count > INT32_MAX ||
        !histogram.highest_count || !histogram_set_range(&histogram, low, high))
        return EINVAL;
    if (state.sampler)
        state.sampler->stop();
    state.sampler = NULL;
    state.histogram = histogram;
    if (PC_SAMPLER_PERF.start(&state.histogram))
        state.sampler = &PC_SAMPLER_PERF;
    else if (PC_SAMPLER_SIGNAL.start(&state.histogram))
        state.sampler = &PC_SAMPLER_SIGNAL;
    return state.sampler ? 0 : errno;
}

static int stop_and_write(void)
{
    const struct pc_sampler *sampler = state.sampler;
    if (!sampler)
        return EINVAL;
    sampler->stop();
    state.sampler = NULL;
    if (!output_file_open(&state.file, "mon.out"))
        return errno;
    if (gmon_write(state.file.stream, &state.histogram, sampler->samples_per_second))
        return output_file_commit(&state.file) ? 0 : errno;
    output_file_discard(&state.file);
    return errno;
}

int hotspan_monitor(uintptr_t lowpc, uintptr_t highpc, volatile void *buffer, size_t bufsize,
                    uint32_t highest_count)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock_state();
    struct histogram histogram = {
        .counters = buffer, .count = bufsize, .highest_count = highest_count};
    int code = lowpc ? start(lowpc, highpc, histogram) : stop_and_write();
    unlock_state();
    pthread_setcancelstate(cancel_state, NULL);
    if (code)
        errno = code;
    return code ? -1 : 0;
}
