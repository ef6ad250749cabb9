#include "hotspan-collect/job_totals.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "experiment/stream_reader.h"

/* How long after the first rank the others may take to start. */
#define START_NS NS_PER_SECOND

static size_t count_joined(const struct experiment *experiment)
{
    struct folder_names names = {0};
    stream_reader_list(experiment, &names);
    size_t count = names.count;
    folder_names_free(&names);
    return count;
}

static void add(struct job_totals *sum, const struct job_totals *more)
{
    sum->ranks += more->ranks;
    sum->samples += more->samples;
    sum->truncated += more->truncated;
    sum->events += more->events;
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        sum->counters[i] += more->counters[i];
    sum->duration_ns = MAX(sum->duration_ns, more->duration_ns);
    sum->bytes = (int64_t)((uint64_t)sum->bytes + (uint64_t)more->bytes);
}

bool job_totals_add(const struct experiment *experiment, int32_t size, struct job_totals *totals)
{
    int fd = openat(experiment->folder_fd, EXPERIMENT_TOTALS,
                    O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd < 0)
        return true;
    struct job_totals sum;
    flock(fd, LOCK_EX);
    if (pread(fd, &sum, sizeof sum, 0) != sizeof sum)
        sum = (struct job_totals){0};
    add(&sum, totals);
    bool shared = pwrite(fd, &sum, sizeof sum, 0) == sizeof sum;
    close(fd);
    if (!shared)
        return true;
    *totals = sum;
    if ((int64_t)sum.ranks == size) {
        unlinkat(experiment->folder_fd, EXPERIMENT_TOTALS, 0);
        return true;
    }
    /* The others have yet to start, or else they run with no collector. */
    for (int pauses = 0; count_joined(experiment) <= sum.ranks; pauses++) {
        if (size < 0 || pauses == 50 || experiment_now_ns(experiment) >= START_NS)
            return true;
        usleep(START_NS / NS_PER_US / 50);
    }
    return false;
}
