/* Threads that each block under another kind of frame. It says `ready`, and ends with its input. */
#include <alloca.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "spin.h"

static volatile long sink;

SEPARATE void large_frame(void)
{
    volatile char space[3000];
    space[0] = 1;
    pause();
    sink = space[0];
}

SEPARATE void *under_large_frame(void *unused)
{
    large_frame();
    STAY();
    return unused;
}

SEPARATE void many_arguments(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
    pause();
    sink = a + b + c + d + e + f + g + h + i;
}

SEPARATE void *under_pushed_arguments(void *unused)
{
    many_arguments(sink, sink, sink, sink, sink, sink, sink, sink, sink);
    STAY();
    return unused;
}

SEPARATE void variable_frame(void)
{
    volatile char *space = alloca((size_t)sink + 500);
    space[0] = 1;
    pause();
    sink = space[0];
}

SEPARATE void *under_variable_frame(void *unused)
{
    variable_frame();
    STAY();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, under_large_frame, NULL);
    pthread_create(&thread, NULL, under_pushed_arguments, NULL);
    pthread_create(&thread, NULL, under_variable_frame, NULL);
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}
