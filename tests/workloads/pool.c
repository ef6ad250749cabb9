/* A pool of threads, of which some get a job once the file `go` exists.
 *
 * usage: pool THREADS BUSY_THREADS JOB MILLISECONDS      (see `jobs` below)
 *
 * It makes the file `ready` when all have started, and prints `cpu_ns N` for each job done. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

enum { OFFSPRING = 10 };

static char *self;
static double amount_ms;
static void (*job)(void);
static pthread_barrier_t start;
static volatile unsigned long result;

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Time for which the host took the CPU away has no samples, so little of it counts. */
static SEPARATE void compute(double ms)
{
    unsigned long value = result;
    for (double before = cpu_ms(), now; ms > 0; before = now) {
        for (int turn = 0; turn < 50000; turn++)
            value = (value ^ value >> 9) * 1000003;
        now = cpu_ms();
        ms -= now - before < 1 ? now - before : 1;
    }
    result = value;
}

static void move_to(int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static SEPARATE void nap(void)
{
    usleep(1000);
    result++;
}

/* A few milliseconds at a time, on each CPU in turn. */
static SEPARATE void roam(void)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    for (int turn = 0; turn < amount_ms / 3; turn++) {
        move_to((int)((gettid() + turn) % cpus));
        compute(3);
        nap();
    }
}

static SEPARATE void deep(void)
{
    char room[40 << 10];
    memset(room, 1, sizeof room);
    __asm__ volatile("" ::"r"(room) : "memory");
    compute(amount_ms);
    result++;
}

static SEPARATE void moved(void)
{
    move_to(0);
    compute(amount_ms);
    result++;
}

static SEPARATE void *offspring(void *unused)
{
    compute(amount_ms);
    result++;
    return unused;
}

static void start_threads(void)
{
    for (int turn = 0; turn < OFFSPRING; turn++) {
        pthread_t thread;
        pthread_create(&thread, NULL, offspring, NULL);
        pthread_join(thread, NULL);
    }
}

static void run_offspring(void)
{
    char amount[32];
    snprintf(amount, sizeof amount, "%f", amount_ms);
    execl(self, self, amount, NULL);
    abort();
}

static void start_processes(void)
{
    for (int turn = 0; turn < OFFSPRING; turn++) {
        if (fork() == 0)
            run_offspring();
        wait(NULL);
    }
}

static const struct {
    const char *name;
    void (*run)(void);
} jobs[] = {{"roam", roam},
            {"deep", deep},
            {"moved", moved},
            {"threads", start_threads},
            {"processes", start_processes},
            {"exec", run_offspring}};

static void *busy_body(void *unused)
{
    pthread_barrier_wait(&start);
    double before_ms = cpu_ms();
    job();
    printf("cpu_ns %.0f\n", (cpu_ms() - before_ms) * 1e6);
    return unused;
}

static void *idle_body(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    self = argv[0];
    amount_ms = atof(argv[argc - 1]);
    if (argc == 2)
        return offspring(NULL) != NULL;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    int count = atoi(argv[1]), busy = atoi(argv[2]);
    for (size_t at = 0; at < sizeof jobs / sizeof *jobs; at++)
        if (strcmp(argv[3], jobs[at].name) == 0)
            job = jobs[at].run;
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 17);
    pthread_barrier_init(&start, NULL, (unsigned)busy + 1);
    for (int at = 0; at < count; at++)
        pthread_create(&threads[at], &attributes, at < busy ? busy_body : idle_body, NULL);
    fclose(fopen("ready", "w"));
    while (access("go", F_OK) != 0)
        usleep(20000);
    pthread_barrier_wait(&start);
    for (int at = 0; at < busy; at++)
        pthread_join(threads[at], NULL);
    return 0;
}
