/* PTRACE_SEIZE with a time limit. Seizing waits for an exec in progress, and exec waits until the
 * process's other threads have been reaped, which for our tracees only we can do. Without a limit,
 * both we and the target would hang. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <time.h>

/* It takes over the handler of SIGCHLD, which every thread must keep blocked. One at a time. */
struct timed_seize {
    timer_t timer;
    bool has_timer;
    struct sigaction former_action;
};

void timed_seize_init(struct timed_seize *seize);
void timed_seize_free(struct timed_seize *seize);

/* 0 or the errno. After EAGAIN the thread may or may not have been seized. */
int timed_seize_thread(const struct timed_seize *seize, pid_t tid);
