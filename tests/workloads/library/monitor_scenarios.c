/* monitor_scenarios SCENARIO: spends three times as long in `heavy` as in `light`, under monitor.
 */
#include <monitor.h>
#include <semaphore.h>

#include "scenario.h"

extern char etext;

#define SPACIOUS __attribute__((noinline, aligned(1024)))

SPACIOUS static void *heavy(void *gate)
{
    while (gate && sem_wait(gate) != 0)
        continue;
    burn_ms(225);
    return NULL;
}

SPACIOUS static void light(void)
{
    burn_ms(150);
}

SPACIOUS static void whole(void)
{
    /* Enough to tell lines apart, even with an instrumented library linked in. */
    static uint16_t counters[1 << 18];
    sem_t gate;
    sem_init(&gate, 0, 0);
    pthread_t older = start_thread(heavy, &gate);
    CHECK(monitor(2, &etext, counters, 1 << 18) == 0);
    sem_post(&gate);
    pthread_join(older, NULL);
    pthread_join(start_thread(heavy, NULL), NULL);
    light();
    pid_t child = fork();
    if (!child) {
        CHECK_FAILS(monitor(0), EINVAL);
        _exit(0);
    }
    CHECK(status_of(child) == 0 && monitor(0) == 0);
}

/* Prints what three kinds of counter hold, each of which begins near some limit. */
static void widths(void)
{
    uint16_t narrow[] = {UINT16_MAX - 1, 7};
    short with_sign[] = {INT16_MAX - 1};
    uint32_t wide[] = {200000};
    const char *end = (const char *)light + 1024;
    CHECK(monitor(light, end, narrow, 1) == 0);
    light();
    CHECK(monitor(light, end, with_sign, 1) == 0);
    light();
    CHECK(monitor(light, end, wide, 1, 300) == 0);
    light();
    CHECK(monitor(0, 0, 0, 0) == 0);
    printf("%u %u %d %u\n", narrow[0], narrow[1], with_sign[0], wide[0]);
}

static void refusals(void)
{
    uint32_t counters[4] = {0};
    CHECK_FAILS(monitor(0), EINVAL);
    CHECK_FAILS(monitor(2, &etext, counters, 0), EINVAL);
    CHECK_FAILS(monitor(2, &etext, NULL, 4), EINVAL);
    CHECK_FAILS(monitor(&etext, 2, counters, 4), EINVAL);
    CHECK_FAILS(monitor(2, 100, counters, 4), EINVAL);
    CHECK(monitor(2, &etext, counters, 4) == 0 && chdir("/proc/self") == 0);
    CHECK(monitor(0) == -1);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(whole), SCENARIO(widths), SCENARIO(refusals), {0}};
    return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}
