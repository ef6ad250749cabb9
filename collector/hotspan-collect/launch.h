/* Starts a command in two steps, so that a sampler can take hold of it before it runs. */
#pragma once

#include <sys/types.h>

#include "hotspan-collect/surroundings.h"

struct launch {
    char **command;
    const struct surroundings *surroundings;
    int output_fd;      /* where its output is stored, or -1 to leave it its terminal */
    bool stops_at_exec; /* until `launch_resume` */
    pid_t pid;          /* 0 when there is no child */
    int channel_fd;
};

/* Looks for the command as execvp will. A failure has the cause in `system_code`. */
bool launch_check(char **command, struct error *error);
/* The file that it will run, for the caller to free; or NULL. */
char *launch_find(const char *name);
/* The shell's exit status for a command that could not be run. */
int launch_failure_status(const struct error *error);
/* Whether it is the status with which a shell, env or the dynamic loader fails to start a program.
 */
bool launch_is_failure_status(int status);

/* Forks a child that waits. If the collector dies meanwhile, the child ends without running. */
bool launch_hold(struct launch *launch, struct error *error);
/* Returns once the child has run exec, or failed to; it must be reaped either way.
 * `variable` is "NAME=VALUE" for its environment, or NULL. */
bool launch_release(struct launch *launch, const char *variable, struct error *error);
/* Lets a child go on that has stopped at its exec. */
void launch_resume(const struct launch *launch);
/* Ends and reaps a child that is still held, if there is one. */
void launch_cancel(struct launch *launch);
