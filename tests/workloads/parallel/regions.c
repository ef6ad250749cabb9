/* regions ROUNDS MS: one parallel region that does three quarters of its work for `solve` and the
 * rest for `prepare`, and then one in which thread 2 has five times the work of the others. */
#include <omp.h>
#include <stdlib.h>
#include <time.h>

#ifdef TIMERS
#include <hotspan.h>
#else
#define HOTSPAN_SCOPE(name)
#endif

static volatile long calls;

__attribute__((noinline)) static void burn(double ms)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 50000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1e3 + (now.tv_nsec - start.tv_nsec) / 1e6 < ms);
}

__attribute__((noinline)) void sweep(double ms)
{
#pragma omp parallel num_threads(3)
    {
        burn(ms);
        calls++;
    }
    calls++;
}

__attribute__((noinline)) void prepare(double ms)
{
    sweep(ms);
    calls++;
}

__attribute__((noinline)) void solve(double ms)
{
    HOTSPAN_SCOPE("solving");
    sweep(3 * ms);
    calls++;
}

__attribute__((noinline)) void lopsided(void)
{
#pragma omp parallel num_threads(3)
    {
        burn(omp_get_thread_num() == 2 ? 100 : 20);
        calls++;
    }
    calls++;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    double ms = argc > 2 ? atof(argv[2]) : 60;
    for (int i = 0; i < rounds; i++) {
        prepare(ms / rounds);
        solve(ms / rounds);
    }
    lopsided();
}
