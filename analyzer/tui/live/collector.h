/* The hotspan-collect that `top` runs. It has a session of its own and shares nothing with the
 * screen but the experiment and the names of functions to time, so nothing that befalls the screen
 * reaches it or the target. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

struct collector_words {
    ARRAY_OF(char *);
};

struct collector {
    pid_t pid; /* 0 once it has been reaped */
    int status;
    int messages_fd; /* holds what it has printed */
    int control_fd;
    unsigned answers_owed; /* on it, to requests that the user would not wait for */
    bool launches;
    bool needs_consent; /* it failed, and would attach with ptrace given --yes */
    bool ending_told, ends_command;
    pid_t target;
    char *path; /* of the experiment */
};

/* Runs it with the options and, unless that is NULL, the command, and returns once the experiment
 * can be opened. On failure `status` is the exit status to end with.
 * Free the collector in either case. */
bool collector_start(struct collector *collector, const struct collector_words *options,
                     char **command, struct error *error);
void collector_free(struct collector *collector);

/* Whether a launched command is still running. */
bool collector_runs_command(struct collector *collector);
/* Whether its process is, which ends a moment before the collector does. */
bool collector_command_lives(const struct collector *collector);
/* Starts timing a function, or stops if it is being timed; `*timed` tells which. */
bool collector_toggle_timing(struct collector *collector, const char *name, bool *timed,
                             struct error *error);
/* Has collector_finish end that command. */
void collector_end_command(struct collector *collector);
/* Once, after the collector has ended by itself: a sentence on how, for the caller to free. */
char *collector_take_ending(struct collector *collector);
/* Ends the recording and waits for it to be complete, which the user may interrupt. */
void collector_finish(struct collector *collector);
/* Copies what it printed to standard error. Call it once the terminal is closed. */
void collector_print_messages(const struct collector *collector);
