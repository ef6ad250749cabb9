/* Folds direct and mutual recursion out of stacks, so that no function is on one twice.
 *
 * A call of a function that is already on the stack leads back to that frame: `main;expr;term;expr;
 * number` becomes `main;expr;number`. Every stack keeps its innermost function, so self times stay
 * the same, and every step of a folded stack is a call that took place. */
#pragma once

#include "analysis/fold.h"

/* A copy with the same stack and function ids, which has its stacks, locations and frames to itself
 * and borrows the rest. */
struct profile *recursion_fold(const struct profile *profile);
/* Accepts NULL. */
void recursion_destroy(struct profile *folded);

/* Makes the weights those of folded stacks. */
void recursion_fold_weights(struct stack_weights *weights);
