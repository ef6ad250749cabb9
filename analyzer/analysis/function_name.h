/* Functions by the names that users type. */
#pragma once

#include "base/buffer.h"
#include "query/selection.h"

/* Stands for waiting whose stack is unknown, wherever folds give a function id. */
#define FUNCTION_UNPLACED NO_ID

/* These accept FUNCTION_UNPLACED. */
const char *function_name(const struct profile *profile, uint32_t function);
const char *function_object_name(const struct profile *profile, uint32_t function);

/* Adds `std::vector::push_back`: no return type, template arguments or parameters. */
void function_add_bare_name(struct buffer *out, const char *name);

/* Takes the whole name, else the bare one, else its last scopes (`push_back`,
 * `vector::push_back`); `NAME@PLACE` picks a binary or a source file, and `NAME(int)` an overload.
 * Of several that match, it takes the one with most time in the selection. Suggests a name on
 * failure. */
bool function_find(const struct selection *selection, const char *typed, uint32_t *function,
                   struct error *error);
