/* What this machine lets the calling user record, what each limit costs, and how to lift it.
 * The checks try things out where they can, on a child of their own, and disturb no other process.
 */
#pragma once

#include "cli/diagnosis.h"

/* `hotspan-collect --doctor`, with the words that follow it. Returns the exit status. */
int doctor_command(const char *program, char **words);

void doctor_check_machine(struct diagnosis *diagnosis);
/* Narrows the machine's diagnosis to one process. Fails only if there is no such process. */
bool doctor_check_process(struct diagnosis *diagnosis, pid_t pid, struct error *error);

/* How many threads the limit on descriptors lets perf_event attach to, and how to raise it. */
long doctor_attachable_threads(void);
#define DOCTOR_MORE_DESCRIPTORS "sudo prlimit --nofile=1048576 --pid $$"
