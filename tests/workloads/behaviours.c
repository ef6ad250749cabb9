/* Ways for a program to spend its time, for the recorder's tests. Amounts are milliseconds of the
 * thread's own CPU time, so they hold on a busy machine.
 *
 * usage: behaviours NAME [NUMBER...]      (see `behaviours` below)
 *
 * It ends by printing `cpu_ns N`, the CPU time of the process and its children. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static long numbers[3];
static char *self;
static volatile unsigned long result;
static volatile int finished;
static pthread_barrier_t barrier;

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Each function has a loop of its own, unlike any other, so that none is merged with another. */
#define WORKER(name)                                               \
    static SEPARATE void name(double ms)                           \
    {                                                              \
        unsigned long value = result;                              \
        for (double end = cpu_ms() + ms; cpu_ms() < end;)          \
            for (int turn = 0; turn < 25000; turn++)               \
                value = (value ^ value >> 9) * 1000003 + __LINE__; \
        result = value;                                            \
    }

WORKER(first_work)
WORKER(second_work)
WORKER(third_work)

static void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static pthread_t start_thread(void *(*body)(void *))
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 17);
    if (pthread_create(&thread, &attributes, body, NULL) != 0)
        abort();
    return thread;
}

static void run_threads(void *(*body)(void *), long count)
{
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long at = 0; at < count; at++)
        threads[at] = start_thread(body);
    for (long at = 0; at < count; at++)
        pthread_join(threads[at], NULL);
    free(threads);
}

/* So that each thread hands its CPU straight to the next. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void halves(void)
{
    first_work((double)numbers[0] / 1000);
    second_work((double)numbers[0] / 1000);
}

static void family(void)
{
    char amount[32];
    snprintf(amount, sizeof amount, "%ld", numbers[0]);
    if (fork() == 0) {
        second_work((double)numbers[0]);
        execl(self, self, "after_exec", amount, NULL);
        abort();
    }
    first_work((double)numbers[0]);
    wait(NULL);
}

static void after_exec(void)
{
    third_work((double)numbers[0]);
    _exit(0);
}

static void *exec_body(void *unused)
{
    second_work((double)numbers[0]);
    execl(self, self, "after_exec", "100", NULL);
    return unused;
}

static void exec_in_thread(void)
{
    pthread_join(start_thread(exec_body), NULL);
}

static void *crowd_body(void *unused)
{
    pthread_barrier_wait(&barrier);
    second_work((double)numbers[1]);
    return unused;
}

static void crowd(void)
{
    run_threads(crowd_body, numbers[0]);
}

static void *renamed_body(void *unused)
{
    prctl(PR_SET_NAME, "early name");
    second_work((double)numbers[0]);
    prctl(PR_SET_NAME, "late (name)");
    second_work((double)numbers[0]);
    return unused;
}

static void renamed(void)
{
    run_threads(renamed_body, 1);
}

static void *tiny_body(void *unused)
{
    second_work(0.3);
    return unused;
}

static void tiny_threads(void)
{
    double first_ms = 0;
    stay_on_this_cpu();
    for (long round = 0; round < numbers[0]; round++) {
        first_ms -= cpu_ms();
        first_work(0.3);
        first_ms += cpu_ms();
        pthread_join(start_thread(tiny_body), NULL);
    }
    printf("first_ns %.0f\n", first_ms * 1e6);
}

static void *idle_body(void *unused)
{
    while (!finished)
        usleep(200000);
    return unused;
}

static void *churn_body(void *unused)
{
    while (!finished) {
        pthread_join(start_thread(tiny_body), NULL);
        usleep(300);
    }
    return unused;
}

static void *late_body(void *unused)
{
    third_work((double)numbers[1]);
    return unused;
}

/* Threads come and go until a line arrives; then one more does a known amount of work. */
static void churn(void)
{
    for (long at = 0; at < numbers[0]; at++)
        pthread_detach(start_thread(idle_body));
    pthread_t churner = start_thread(churn_body);
    say("ready");
    getchar();
    finished = 1;
    pthread_join(churner, NULL);
    run_threads(late_body, 1);
}

/* Does as each line of input says, and answers it: `1`, `2` or `3` names the function to work in.
 */
static void obey(void)
{
    void (*const workers[])(double) = {first_work, second_work, third_work};
    char line[16];
    for (say("ready"); fgets(line, sizeof line, stdin); say("done"))
        workers[(unsigned)(line[0] - '1') % 3]((double)numbers[0]);
}

static SEPARATE void read_zeros(double ms)
{
    static char block[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (double end = cpu_ms() + ms; cpu_ms() < end;)
        result += (unsigned long)read(fd, block, sizeof block);
    close(fd);
}

static void user_then_kernel(void)
{
    first_work((double)numbers[0]);
    read_zeros((double)numbers[1]);
    second_work((double)numbers[0]);
}

static SEPARATE void nap(long us)
{
    usleep((unsigned)us);
    result++;
}

static void naps(void)
{
    for (long round = 0; round < numbers[0]; round++) {
        first_work(0.5);
        nap(numbers[1]);
    }
}

static void undumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    getchar();
}

static int pipes[2][2];

static void bounce(int from, int to, void (*work)(double))
{
    char token;
    for (long round = 0; round < numbers[0]; round++) {
        if (read(from, &token, 1) != 1)
            abort();
        if (numbers[1])
            work((double)numbers[1] / 1000);
        if (write(to, &token, 1) != 1)
            abort();
    }
}

static void *bounce_body(void *unused)
{
    bounce(pipes[0][0], pipes[1][1], second_work);
    return unused;
}

static void ping_pong(void)
{
    if (pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0 || write(pipes[0][1], "", 1) != 1)
        abort();
    pthread_t partner = start_thread(bounce_body);
    bounce(pipes[1][0], pipes[0][1], first_work);
    pthread_join(partner, NULL);
}

static void relay(void)
{
    stay_on_this_cpu();
    ping_pong();
}

static const struct {
    const char *name;
    void (*run)(void);
} behaviours[] = {
    {"halves", halves},                     /* MICROSECONDS in each of two functions */
    {"family", family},                     /* MS in a parent, its child, and after the exec */
    {"after_exec", after_exec},             /* MS */
    {"exec_in_thread", exec_in_thread},     /* MS */
    {"crowd", crowd},                       /* THREADS MS */
    {"renamed", renamed},                   /* MS */
    {"tiny_threads", tiny_threads},         /* ROUNDS */
    {"churn", churn},                       /* IDLE_THREADS MS */
    {"obey", obey},                         /* MS */
    {"user_then_kernel", user_then_kernel}, /* USER_MS KERNEL_MS */
    {"naps", naps},                         /* ROUNDS MICROSECONDS */
    {"undumpable", undumpable},
    {"ping_pong", ping_pong}, /* ROUNDS */
    {"relay", relay},         /* ROUNDS MICROSECONDS */
};

static long long used_ns(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000LL +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000LL;
}

int main(int argc, char **argv)
{
    self = argv[0];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* under Yama, the collector is not our parent */
    for (int at = 2; at < argc && at < 5; at++)
        numbers[at - 2] = strtol(argv[at], NULL, 10);
    for (size_t at = 0; argc > 1 && at < sizeof behaviours / sizeof *behaviours; at++) {
        if (strcmp(argv[1], behaviours[at].name) == 0) {
            behaviours[at].run();
            printf("cpu_ns %lld\n", used_ns(RUSAGE_SELF) + used_ns(RUSAGE_CHILDREN));
            return 0;
        }
    }
    return 2;
}
