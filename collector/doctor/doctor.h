/* What this machine lets the calling user record, what each limit costs, and how to lift it.
 * The checks try things out where they can, on a child of their own, and disturb no other process.
 */
#pragma once

#include "cli/diagnosis.h"

/* `hotspan-collect --doctor`, with the words that follow it. Returns the exit status. */
int doctor_command(const char *program, char **words);

/* The buffers are laid out for the process `pid`, or for a command if that is 0. */
void doctor_check_machine(struct diagnosis *diagnosis, pid_t pid);
/* Narrows the machine's diagnosis to one process. Fails only if there is no such process. */
bool doctor_check_process(struct diagnosis *diagnosis, pid_t pid, struct error *error);
