/* pstat_scenarios SCENARIO: uses <pstat.h> in one process. */
#include <fcntl.h>
#include <pstat.h>
#include <sys/mman.h>

#include "scenario.h"

static const char *const REGISTERS[] = {"flops", "bytes", "cells"};

static int allocate(const char *name, int functions, int nacc, const int *accumulators)
{
    int handle = 0;
    CHECK(pstat_allocate(name, functions, nacc, accumulators, &handle));
    return handle;
}

static void touch_pages_and_write(void)
{
    size_t bytes = 200 * (size_t)getpagesize();
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    memset(pages, 1, bytes);
    int fd = open("/dev/null", O_WRONLY);
    CHECK(write(fd, pages, 12345) == 12345);
    close(fd);
}

static void measure(void)
{
    CHECK(pstat_init(4, 3, REGISTERS));
    int solve = allocate("solve", PSTAT_ALL_STATS, 2, (int[]){2, 0});
    int quick = allocate("quick", PSTAT_QSTAT + PSTAT_PAGE_FAULTS, 0, NULL);
    int bare = allocate("bare", PSTAT_NO_STATS, 1, (int[]){1});
    CHECK(pstat_free(allocate("freed", PSTAT_QSTAT, 0, NULL)));
    pstat_on(quick);
    for (int i = 1; i <= 4; i++) {
        pstat_on(solve);
        burn_ms(5);
        usleep(5000);
        touch_pages_and_write();
        pstat_acc(solve, 2, (double[]){i, 0.25});
        pstat_off(solve);
    }
    pstat_off(quick);
    pstat_acc(bare, 1, (double[]){-1.5});
}

static void print_all(void)
{
    measure();
    pstat_print_all();
    CHECK(pstat_terminate());
}

static void print_some(void)
{
    measure();
    pstat_print(PSTAT_CPU_TIME + PSTAT_PAGE_FAULTS, 1, (int[]){0});
}

static void statuses(void)
{
    int handle;
    CHECK(!pstat_allocate("early", 0, 0, NULL, &handle) && !pstat_free(0) && !pstat_terminate());
    CHECK(!pstat_init(-1, 0, NULL) && !pstat_init(1, -1, NULL) && !pstat_init(1, 1, NULL));
    CHECK(pstat_init(1, 3, REGISTERS) && !pstat_init(1, 3, REGISTERS));
    CHECK(!pstat_allocate("no such register", 0, 1, (int[]){3}, &handle));
    int first = allocate("first", 0, 0, NULL);
    for (int i = 0; i < 100; i++)
        CHECK(allocate("beyond those reserved", 0, 0, NULL) != first);
    CHECK(pstat_free(first) && !pstat_free(first));
    int second = allocate("second", 0, 0, NULL);
    CHECK(!pstat_free(first) && pstat_terminate() && pstat_init(1, 0, NULL));
    allocate("third", 0, 0, NULL);
    CHECK(!pstat_free(second) && pstat_terminate());
}

static int one_timer(void)
{
    CHECK(pstat_init(1, 3, REGISTERS));
    return allocate("solve", PSTAT_QSTAT, 1, (int[]){0});
}

static void on_unassigned(void)
{
    pstat_on(7);
}

static void off_unassigned(void)
{
    int handle = one_timer();
    pstat_on(handle);
    pstat_free(handle);
    pstat_off(handle);
}

static void acc_unassigned(void)
{
    pstat_acc(one_timer() + 1, 1, (double[]){1});
}

static void on_while_on(void)
{
    int handle = one_timer();
    pstat_on(handle);
    pstat_on(handle);
}

static void off_while_off(void)
{
    pstat_off(one_timer());
}

static void wrong_count(void)
{
    pstat_acc(one_timer(), 2, (double[]){1, 2});
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {SCENARIO(print_all),      SCENARIO(print_some),
                                         SCENARIO(statuses),       SCENARIO(on_unassigned),
                                         SCENARIO(off_unassigned), SCENARIO(acc_unassigned),
                                         SCENARIO(on_while_on),    SCENARIO(off_while_off),
                                         SCENARIO(wrong_count),    {0}};
    return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}
