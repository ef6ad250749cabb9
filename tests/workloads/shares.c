/* shares SCENE SECONDS: divides that much CPU time between `minor` and `major`, and prints the
 * percentage that `minor` took. In `system`, `major` makes long system calls. In `periodic`, both
 * keep step with the clock, at the period that the tests sample with. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PERIOD 0.001

static char bytes[1 << 20];
static int source = -1;
static volatile long sink;

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double phase(void)
{
    double periods = now(CLOCK_MONOTONIC) / PERIOD;
    return periods - (double)(long)periods;
}

static __attribute__((noinline)) void minor(void)
{
    for (int i = 0; source >= 0 && i < 400000; i++)
        sink++;
    while (source < 0 && phase() < 0.2)
        sink++;
}

static __attribute__((noinline)) void major(void)
{
    for (int i = 0; source >= 0 && i < 4; i++)
        sink += read(source, bytes, sizeof bytes);
    while (source < 0 && phase() >= 0.2)
        sink++;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    if (strcmp(argv[1], "system") == 0)
        source = open("/dev/urandom", O_RDONLY);
    double seconds = strtod(argv[2], NULL), in_minor = 0, began;
    while ((began = now(CLOCK_THREAD_CPUTIME_ID)) < seconds) {
        minor();
        in_minor += now(CLOCK_THREAD_CPUTIME_ID) - began;
        major();
    }
    printf("%.1f\n", 100 * in_minor / began);
    return 0;
}
