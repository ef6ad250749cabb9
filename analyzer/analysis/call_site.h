/* Names a place in a stack as a person would: by the call that the program made, not by the
 * insides of the C library that it went through. */
#pragma once

#include "analysis/fold.h"

/* Whether the function is the kernel's or a language runtime's. */
bool call_site_is_system(const struct profile *profile, uint32_t function);
/* Whether it stands for frames with no name: `[truncated]`, `[unknown in app]`. */
bool call_site_is_nameless(const struct profile *profile, uint32_t function);

/* The place in `path` (not empty) of the function that a waiting thread is said to be in. */
size_t call_site_of_wait(const struct profile *profile, const struct function_list *path);
/* The nearest of the program's own functions above that place, or NO_ID. */
uint32_t call_site_caller(const struct profile *profile, const struct function_list *path,
                          size_t place);

/* Adds a function's name for a sentence: bare, and without the C library's private prefixes. */
void call_site_add_name(struct buffer *out, const struct profile *profile, uint32_t function);
