/* threads busy COUNT STEPS: COUNT threads share STEPS million steps of arithmetic.
 * threads wake 2 STEPS:     two threads wake each other STEPS thousand times, on one CPU,
 *                           once standard input has ended.
 * Prints the seconds that it took. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long steps;
static sem_t turns[2];

static void *compute(void *start)
{
    uintptr_t state = (uintptr_t)start;
    for (long i = 0; i < steps; i++)
        state = (state ^ state >> 11) * 0x2545f4914f6cdd1dU + 1;
    return (void *)state;
}

static void *take_turns(void *side)
{
    for (long i = 0; i < steps; i++) {
        sem_wait(&turns[(uintptr_t)side]);
        sem_post(&turns[!side]);
    }
    return NULL;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Across CPUs, the time is that of leaving the idle state, and varies several times over. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int busy = strcmp(argv[1], "busy") == 0;
    long count = atol(argv[2]);
    steps = busy ? atol(argv[3]) * 1000000 / count : atol(argv[3]) * 1000;
    if (!busy)
        stay_on_this_cpu();
    sem_init(&turns[0], 0, 0);
    sem_init(&turns[1], 0, 0);
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    double began = now();
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, busy ? compute : take_turns, (void *)i);
    if (!busy) {
        getchar();
        began = now();
        sem_post(&turns[0]);
    }
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%f\n", now() - began);
    free(threads);
}
