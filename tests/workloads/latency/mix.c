/* mix THREADS SPIN_MS SYSTEM_MS SLEEP_MS
 * Each thread spins, makes system calls and sleeps for so long, all of them on one CPU. It prints,
 * as JSON, where their time went by their clocks. getrusage divides CPU time by the scheduler's
 * ticks, which on a busy machine is off by a tenth. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <hotspan.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

enum { MOST_THREADS = 8 };

static int64_t spin_ns, system_ns, sleep_ns;
static atomic_llong user_total, kernel_total, sleep_total, elapsed_total;

/* Not through read(), to which a sanitizer adds work of its own. */
static void call_system(void)
{
    static char zeros[1 << 22];
    int fd = open("/dev/zero", O_RDONLY);
    for (int64_t until_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + system_ns;
         read_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns;)
        if (syscall(SYS_read, fd, zeros, sizeof zeros) < 0)
            abort();
    close(fd);
}

static void *work(void *unused)
{
    HOTSPAN_SCOPE("mix");
    int64_t start_ns = read_ns(CLOCK_MONOTONIC);
    SPIN(spin_ns);
    int64_t user_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
    call_system();
    sleep_total -= read_ns(CLOCK_MONOTONIC);
    usleep((useconds_t)(sleep_ns / US));
    sleep_total += read_ns(CLOCK_MONOTONIC);

    user_total += user_ns;
    kernel_total += read_ns(CLOCK_THREAD_CPUTIME_ID) - user_ns;
    elapsed_total += read_ns(CLOCK_MONOTONIC) - start_ns;
    return unused;
}

int main(int argc, char **argv)
{
    int count = argc == 5 ? atoi(argv[1]) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    spin_ns = atoi(argv[2]) * MS;
    system_ns = atoi(argv[3]) * MS;
    sleep_ns = atoi(argv[4]) * MS;

    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);

    pthread_t threads[MOST_THREADS];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("{\"user\": %lld, \"kernel\": %lld, \"blocked\": %lld, \"preempted\": %lld}\n",
           (long long)user_total, (long long)kernel_total, (long long)sleep_total,
           (long long)(elapsed_total - user_total - kernel_total - sleep_total));
    return 0;
}
