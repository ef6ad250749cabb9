/* no_memory SCENARIO: runs the scenario in one child after another. In the Nth, every allocation
 * fails from the Nth on. Each child must reach its own end, and the last meets no failure. */
#include <fcntl.h>
#include <hotspan.h>
#include <monitor.h>
#include <pmc.h>
#include <pstat.h>
#include <stdatomic.h>

#include "scenario.h"

enum { MET_A_FAILURE = 40, MET_NONE = 41 };

extern char etext;
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);

static atomic_long allowed = 1L << 60;

static int refuses(void)
{
    return --allowed < 0 && (errno = ENOMEM);
}

void *malloc(size_t bytes)
{
    return refuses() ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return refuses() ? NULL : __libc_calloc(count, bytes);
}

void *realloc(void *memory, size_t bytes)
{
    return refuses() ? NULL : __libc_realloc(memory, bytes);
}

static void pmc(void)
{
    if (pmc_configure_logfile(open("/dev/null", O_WRONLY)) != 0) {
        CHECK(errno == ENOMEM || errno == EAGAIN);
        return;
    }
    HOTSPAN_SCOPE("work");
    pmc_writelog(1);
    burn_ms(2);
    CHECK(pmc_flush_logfile() == 0 || errno == ENOMEM);
    pmc_writelog(2);
    CHECK(pmc_close_logfile() == 0 || errno == ENOMEM);
}

static void pstat(void)
{
    const char *registers[] = {"rows"};
    int timer, used[] = {0};
    if (!pstat_init(2, 1, registers) || !pstat_allocate("solve", PSTAT_ALL_STATS, 1, used, &timer))
        return;
    for (int round = 0; round < 2; round++) {
        pstat_on(timer);
        pstat_acc(timer, 1, (double[]){1});
        pstat_off(timer);
        pstat_print_all();
    }
    CHECK(pstat_terminate());
}

static void histogram(void)
{
    static uint16_t counters[64];
    if (monitor(2, &etext, counters, 64) == 0)
        CHECK(monitor(0) == 0 || errno == ENOMEM);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {SCENARIO(pmc), SCENARIO(pstat), SCENARIO(histogram), {0}};
    for (long count = 0;; count++) {
        pid_t child = fork();
        if (!child) {
            allowed = count;
            run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
            exit(allowed < 0 ? MET_A_FAILURE : MET_NONE);
        }
        int status = status_of(child);
        if (status != MET_A_FAILURE << 8) {
            fprintf(stderr, "status %#x with %ld allocations\n", status, count);
            return status != MET_NONE << 8 || !count;
        }
    }
}
