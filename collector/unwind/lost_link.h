/* Finds the caller of a function that has left its return address in the link register, when that
 * register is not known. The kernel does not tell it for a blocked thread, and most waits for a
 * lock are in such a function.
 *
 * The caller's own return address is on the stack, and the call before that address names the
 * caller. A candidate is believed only if the function that it names calls ours, and would have
 * saved its return address in exactly that word of the stack. */
#pragma once

#include "unwind/unwinder.h"

/* `cfa` is that of the frame at `ip`. Of several calls in one caller, it gives the first. */
bool lost_link_find(struct unwind_space space, struct stack_copy *stack, uint64_t ip, uint64_t cfa,
                    uint64_t *return_address);
