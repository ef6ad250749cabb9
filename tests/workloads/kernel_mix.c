/* Spends its time in system calls, page faults and plain work, and prints each function's time on
 * its own clock.
 *
 *     kernel_mix mix MS THREADS   long calls, brief calls, faults and plain work in turn
 *     kernel_mix repeat COUNT F   calls one of those functions, and prints the seconds
 *     kernel_mix periodic MS HZ   spins in step with the wall clock, a fifth of it in first_fifth
 *     kernel_mix phases MS        reads for MS, then writes for MS, with a line before each
 *     kernel_mix requests COUNT   prints a log of requests, of which one in 25 makes a long call */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))

static int zero_fd, null_fd, random_fd;
static char buffer[1 << 20];
static volatile long sink;

static long now_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static APART void long_calls(void)
{
    sink += read(random_fd, buffer, sizeof buffer);
}

/* These share their system call with the long ones. */
static APART void medium_calls(void)
{
    for (int i = 0; i < 100; i++)
        sink += read(zero_fd, buffer, sizeof buffer / 2);
}

static APART void brief_calls(void)
{
    for (int i = 0; i < 5000; i++)
        sink += write(null_fd, buffer, 1);
}

static APART void faults(void)
{
    enum { BYTES = 4 << 20 };
    char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, BYTES, MADV_NOHUGEPAGE);
    for (volatile char *page = pages; page < pages + BYTES; page += 4096)
        *page = 1;
    sink += munmap(pages, BYTES);
}

static APART void plain_work(long steps)
{
    for (unsigned long value = 3; steps--; value *= value)
        __asm__ volatile("" : "+r"(value));
}

static APART void much_plain_work(void)
{
    plain_work(1500000);
    sink++;
}

static struct {
    const char *name;
    void (*run)(void);
    _Atomic long spent_ns;
} parts[] = {{"long_calls", long_calls},
             {"medium_calls", medium_calls},
             {"brief_calls", brief_calls},
             {"faults", faults},
             {"much_plain_work", much_plain_work}};
enum { PARTS = sizeof parts / sizeof *parts };

static void *mix(void *limit_ms)
{
    unsigned seed = (unsigned)gettid();
    for (long then_ns = 0; then_ns < (long)limit_ms * 1000000;) {
        int part = rand_r(&seed) % PARTS;
        parts[part].run();
        long ran_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
        parts[part].spent_ns += ran_ns - then_ns;
        then_ns = ran_ns;
    }
    return NULL;
}

static void phase(const char *name, void (*run)(void), long length_ms)
{
    puts(name);
    fflush(stdout);
    getchar();
    for (long end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + length_ms * 1000000;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
        run();
}

static void repeat(long count, const char *name)
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    for (int part = 0; part < PARTS; part++)
        for (long i = 0; i < count && strcmp(parts[part].name, name) == 0; i++)
            parts[part].run();
    printf("%.6f\n", (double)(now_ns(CLOCK_MONOTONIC) - start_ns) / 1e9);
}

static APART void first_fifth(void)
{
    plain_work(5000);
    sink++;
}

/* Prints that function's share of the turns. Other programs can take most of one phase. */
static APART void periodic(long length_ms, long period_ns)
{
    double turns = 0, early_turns = 0;
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) < length_ms * 1000000)
        for (int i = 0; i < 1000; i++, turns++)
            if (now_ns(CLOCK_MONOTONIC) % period_ns < period_ns / 5) {
                first_fifth();
                early_turns++;
            } else {
                plain_work(5000);
            }
    printf("%f\n", 100 * early_turns / turns);
}

static void requests(long count)
{
    puts("start,stop");
    for (long number = 0; number < count; number++) {
        long start_ns = now_ns(CLOCK_REALTIME);
        plain_work(200000);
        for (int i = 0; i < 100; i++)
            sink += write(null_fd, buffer, 1);
        for (int i = 0; i < 4 && number % 25 == 24; i++)
            long_calls();
        printf("%.6f,%.6f\n", (double)start_ns / 1e9, (double)now_ns(CLOCK_REALTIME) / 1e9);
    }
}

int main(int count, char **words)
{
    zero_fd = open("/dev/zero", O_RDONLY);
    null_fd = open("/dev/null", O_WRONLY);
    random_fd = open("/dev/urandom", O_RDONLY);
    long amount = atol(words[2]);
    if (strcmp(words[1], "requests") == 0) {
        requests(amount);
    } else if (strcmp(words[1], "repeat") == 0) {
        repeat(amount, words[3]);
    } else if (strcmp(words[1], "periodic") == 0) {
        periodic(amount, 1000000000 / atol(words[3]));
    } else if (strcmp(words[1], "phases") == 0) {
        phase("reads", medium_calls, amount);
        phase("writes", brief_calls, amount);
    } else {
        pthread_t threads[256];
        int wanted = count > 3 ? atoi(words[3]) : 1;
        for (int i = 0; i < wanted; i++)
            pthread_create(&threads[i], NULL, mix, (void *)(amount / wanted));
        for (int i = 0; i < wanted; i++)
            pthread_join(threads[i], NULL);
        for (int part = 0; part < PARTS; part++)
            printf("%s %ld\n", parts[part].name, parts[part].spent_ns);
    }
    return 0;
}
