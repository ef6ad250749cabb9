/* What the library's workloads share: checks, CPU work, and picking a scenario by name. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define CHECK_FAILS(call, code) CHECK((errno = 0, (call) == -1 && errno == (code)))

static inline void check(int holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold (errno %d)\n", line, text, errno);
        _exit(1);
    }
}

static inline long long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Uses CPU time in the calling function itself. */
__attribute__((always_inline)) static inline void burn_ms(int milliseconds)
{
    long long until_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000LL;
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
        for (unsigned i = 0; i < 300000; i++)
            __asm__ volatile("");
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static inline int status_of(pid_t child)
{
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function) ((struct scenario){#function, function})

/* The list ends with an empty scenario. */
static inline int run_scenario(const struct scenario *scenarios, const char *name)
{
    while (name && scenarios->name && strcmp(scenarios->name, name) != 0)
        scenarios++;
    CHECK(name && scenarios->name);
    scenarios->run();
    return 0;
}
