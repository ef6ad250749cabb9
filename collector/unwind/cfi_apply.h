/* Applies a whole row of call frame information: the slow way, which serves any frame. */
#pragma once

#include "unwind/cfi_row.h"
#include "unwind/stack_copy.h"

/* Turns a frame's registers into its caller's. Those that cannot be recovered become unknown;
 * without a CFA it returns false and changes nothing. */
bool cfi_apply(const struct cfi_row *row, const struct module *module, struct stack_copy *stack,
               struct registers *registers);
