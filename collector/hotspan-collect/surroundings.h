/* What the collector changes about its own process, and puts back for a command that it launches:
 * signals, the limit on descriptors and its standing with the scheduler. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/error.h"

struct surroundings {
    int signal_fd; /* readable when a signal has come */
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit descriptors;
};

/* From here on no signal but SIGKILL ends the collector. `toggle_signal` may be 0. */
bool surroundings_take(struct surroundings *surroundings, int toggle_signal, struct error *error);
/* In a forked child, just before its exec. */
void surroundings_restore(const struct surroundings *surroundings);

/* False when there is none left. */
bool surroundings_next_signal(const struct surroundings *surroundings,
                              struct signalfd_siginfo *signal);
