/* Works for 200 ms of CPU time with sampling on and as long with it off, in short turns. */
#include <hotspan.h>
#include <time.h>

static volatile unsigned long result;

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static __attribute__((noinline)) void wanted(void)
{
    for (double end = cpu_ms() + 5; cpu_ms() < end;)
        for (int turn = 0; turn < 25000; turn++)
            result += 3;
}

static __attribute__((noinline)) void unwanted(void)
{
    for (double end = cpu_ms() + 5; cpu_ms() < end;)
        for (int turn = 0; turn < 25000; turn++)
            result += 5;
}

int main(void)
{
    for (int round = 0; round < 40; round++) {
        hotspan_resume();
        wanted();
        hotspan_pause();
        unwanted();
    }
    return 0;
}
