/* pmc_scenarios SCENARIO: uses <pmc.h>. Logs that are meant to be read go to standard output. */
#include <fcntl.h>
#include <hotspan.h>
#include <monitor.h>
#include <pmc.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "scenario.h"

__attribute__((noinline)) static void *logged_work(void *unused)
{
    HOTSPAN_SCOPE("work");
    burn_ms(100);
    for (uint32_t i = 1; i <= 100; i++)
        CHECK(pmc_writelog(i) == 0);
    return unused;
}

static void begin_and_work(void)
{
    CHECK(pmc_init() == 0 && pmc_configure_logfile(STDOUT_FILENO) == 0);
    pthread_join(start_thread(logged_work, NULL), NULL);
    CHECK(pmc_writelog(UINT32_MAX) == 0);
}

/* Lives on until its input ends, so that only closing the log can have shown the reader the end. */
static void log_and_close(void)
{
    begin_and_work();
    close(STDOUT_FILENO);
    pid_t child = fork();
    if (!child) {
        CHECK_FAILS(pmc_writelog(1), EINVAL);
        CHECK_FAILS(pmc_close_logfile(), EINVAL);
        HOTSPAN_SCOPE("child");
        _exit(getchar() != EOF);
    }
    CHECK(pmc_close_logfile() == 0 && status_of(child) == 0);
}

static void log_and_exit(void)
{
    begin_and_work();
}

static void *work_last(void *unused)
{
    usleep(300000);
    logged_work(unused);
    CHECK(pmc_writelog(UINT32_MAX) == 0);
    return unused;
}

static void finish_late(void)
{
    CHECK(pmc_flush_logfile() == 0 && pmc_flush_logfile() == 0);
    CHECK(pmc_close_logfile() == 0 && monitor(0) == 0);
}

/* The program ends when its last thread does, with two of the library's running. */
static void leave_main(void)
{
    static uint16_t counters[16];
    CHECK(pmc_configure_logfile(STDOUT_FILENO) == 0 && atexit(finish_late) == 0);
    CHECK(monitor(2, UINTPTR_MAX, counters, 16) == 0);
    pthread_detach(start_thread(work_last, NULL));
    pthread_exit(NULL);
}

static void flush_and_die(void)
{
    begin_and_work();
    CHECK(pmc_flush_logfile() == 0);
    raise(SIGKILL);
}

static void check_not_logging(void)
{
    CHECK_FAILS(pmc_configure_logfile(-1), EINVAL);
    CHECK_FAILS(pmc_writelog(1), EINVAL);
    CHECK_FAILS(pmc_flush_logfile(), EINVAL);
    CHECK_FAILS(pmc_close_logfile(), EINVAL);
}

static void misuse(void)
{
    check_not_logging();
    CHECK_FAILS(pmc_configure_logfile(900), EBADF);
    CHECK_FAILS(pmc_configure_logfile(-2), EBADF);
    CHECK_FAILS(pmc_configure_logfile(open("/dev/null", O_RDONLY)), EBADF);
    int fd = open("/dev/null", O_WRONLY), first_free = dup(fd);
    close(first_free);
    for (int round = 0; round < 2; round++) {
        CHECK(pmc_configure_logfile(fd) == 0);
        CHECK_FAILS(pmc_configure_logfile(fd), EBUSY);
        CHECK((round ? pmc_close_logfile() : pmc_configure_logfile(-1)) == 0);
        check_not_logging();
    }
    CHECK(dup(fd) == first_free);
}

static void fail_under_limit(int resource, rlim_t value, int code)
{
    struct rlimit before;
    int fd = open("/dev/null", O_WRONLY);
    CHECK(getrlimit(resource, &before) == 0);
    CHECK(setrlimit(resource, &(struct rlimit){value, before.rlim_max}) == 0);
    CHECK_FAILS(pmc_configure_logfile(fd), code);
    CHECK(setrlimit(resource, &before) == 0);
    CHECK(pmc_configure_logfile(fd) == 0 && pmc_close_logfile() == 0);
}

static void no_thread(void)
{
    fail_under_limit(RLIMIT_NPROC, 0, EAGAIN);
}

static void no_memory(void)
{
    fail_under_limit(RLIMIT_AS, 16 << 20, ENOMEM);
}

static void full_disk(void)
{
    CHECK(pmc_configure_logfile(open("/dev/full", O_WRONLY)) == 0);
    CHECK_FAILS(pmc_flush_logfile(), ENOSPC);
    CHECK_FAILS(pmc_flush_logfile(), ENOSPC);
    CHECK(pmc_close_logfile() == 0);
}

static void vanished_reader(void)
{
    for (int on_socket = 0; on_socket < 2; on_socket++) {
        int ends[2];
        CHECK((on_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
        close(ends[0]);
        CHECK(pmc_configure_logfile(ends[1]) == 0 && pmc_writelog(1) == 0);
        CHECK_FAILS(pmc_flush_logfile(), EPIPE);
        CHECK(pmc_configure_logfile(-1) == 0);
    }
}

/* Standard output is not read until this has told how many records were taken and refused. */
static void stalled_reader(void)
{
    CHECK(pmc_configure_logfile(STDOUT_FILENO) == 0);
    long taken = 0;
    while (pmc_writelog((uint32_t)taken * 2654435761U) == 0)
        taken++;
    CHECK(errno == ENOMEM);
    fprintf(stderr, "%ld\n", taken);
    CHECK(pmc_close_logfile() == 0);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {SCENARIO(log_and_close),
                                         SCENARIO(log_and_exit),
                                         SCENARIO(flush_and_die),
                                         SCENARIO(misuse),
                                         SCENARIO(no_thread),
                                         SCENARIO(no_memory),
                                         SCENARIO(full_disk),
                                         SCENARIO(vanished_reader),
                                         SCENARIO(stalled_reader),
                                         SCENARIO(leave_main),
                                         {0}};
    return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}
