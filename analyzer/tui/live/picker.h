/* What `top` asks before it records. Both run on the open terminal. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A process chosen from a list, or 0 if the user quits. `complaint`, which may be NULL, says why
 * the last choice was no good. */
pid_t picker_choose(const char *complaint);
/* Whether the user agrees to attach with ptrace. */
bool picker_ask_consent(void);
