/* Puts each stack under the name of the program that ran it, for trees and flame graphs of an
 * experiment that holds several. Otherwise `make` and `cc1plus` would share one `_start`. */
#pragma once

#include "analysis/fold.h"

/* As stack_weights_of. With several programs, the weights come with a copy of the profile that has
 * other stacks, and suit only call_tree_create. Function ids stay the same. */
struct stack_weights program_roots_weights(const struct selection *selection, enum metric metric);
/* Whether that function, or FUNCTION_UNPLACED, only stands for a program. */
bool program_roots_is_program(const struct profile *profile, uint32_t function);
