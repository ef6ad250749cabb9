/* DWARF expressions, as far as call frame information may use them. */
#pragma once

#include "unwind/architecture.h"
#include "unwind/stack_copy.h"

enum { EXPRESSION_MAX_BYTES = 256 };

/* `initial`, unless NULL, is pushed first. Fails on a register that is not known, on memory outside
 * the copy, and on a program that is malformed or does not end soon. */
bool expression_evaluate(struct cursor program, const struct registers *registers,
                         struct stack_copy *stack, const uint64_t *initial, uint64_t *result);
