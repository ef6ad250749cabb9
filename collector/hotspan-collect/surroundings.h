/* What the collector changes about its own process, and puts back for a command that it launches:
 * signals, two resource limits and its standing with the scheduler. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/error.h"

struct surroundings {
    int signal_fd; /* readable when a signal has come */
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit descriptors, locked_memory;
    long timer_slack_ns;
    pid_t relay; /* the parent that passes signals on, or 0 */
    pid_t group; /* the process group that we left for it, or 0 */
};

/* From here on no signal but SIGKILL ends the collector. `toggle_signal` may be 0. */
bool surroundings_take(struct surroundings *surroundings, int toggle_signal, struct error *error);
/* Forks, and returns in the child alone, which has a process group of its own. The parent keeps the
 * pid that users know: it relays signals to the child, and exits with its status. So a SIGKILL
 * leaves the child time to put the target in order. There must be no other thread and no other
 * child. */
bool surroundings_fork_behind_relay(struct surroundings *surroundings, struct error *error);
/* Whether that parent has been killed; a signal comes when it is. */
bool surroundings_relay_died(const struct surroundings *surroundings);
/* In a forked child, just before its exec. */
void surroundings_restore(const struct surroundings *surroundings);

/* False when there is none left. */
bool surroundings_next_signal(const struct surroundings *surroundings,
                              struct signalfd_siginfo *signal);
