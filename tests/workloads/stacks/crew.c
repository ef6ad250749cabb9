/* crew SECONDS: a main thread, a second thread and a child process that use one, two and three
 * times that much CPU time, and then one hundred threads too brief to be sampled. It prints all the
 * CPU time that it used, in nanoseconds. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static double seconds;

SEPARATE void in_main(void)
{
    SPIN_FOR(seconds);
}

SEPARATE void *in_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "deckhand");
    SPIN_FOR(2 * seconds);
    return unused;
}

SEPARATE void in_child(void)
{
    SPIN_FOR(3 * seconds);
}

SEPARATE void *in_brief_thread(void *unused)
{
    SPIN_FOR(seconds / 100);
    return unused;
}

static long long used_ns(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000LL +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000LL;
}

int main(int argc, char **argv)
{
    seconds = argc > 1 ? strtod(argv[1], NULL) : 0.1;
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    in_main();
    pthread_join(thread, NULL);
    wait(NULL);
    for (int count = 0; count < 100; count++) {
        pthread_create(&thread, NULL, in_brief_thread, NULL);
        pthread_join(thread, NULL);
    }
    printf("%lld\n", used_ns(RUSAGE_SELF) + used_ns(RUSAGE_CHILDREN));
    return 0;
}
