/* Names a place in a stack as a person would: by the call that the program made and the program's
 * own function that made it, not by the insides of the libraries that it went through. */
#pragma once

#include "analysis/fold.h"

/* Whether the function is the kernel's or the C or C++ runtime library's. */
bool call_site_is_system(const struct profile *profile, uint32_t function);
/* Whether it stands for frames with no name: `[truncated]`, `[unknown in app]`. */
bool call_site_is_nameless(const struct profile *profile, uint32_t function);

/* Whose code a function is, from what tells a person most to what tells least. */
enum call_site_origin {
    ORIGIN_SCRIPT,   /* the program's own Python or Java */
    ORIGIN_PROGRAM,  /* its own native code */
    ORIGIN_STRIPPED, /* the same with no symbol, such as `gzip+0x34e0` */
    ORIGIN_LIBRARY,  /* a shared library of the system's, such as libpq */
    ORIGIN_RUNTIME,  /* a language's standard library, also where it is inlined or linked in */
    ORIGIN_SYSTEM,   /* the kernel, libc, or nameless */
};

enum call_site_origin call_site_origin(const struct profile *profile, uint32_t function);

/* The place in `path` (not empty) where it last enters the system's libraries, or else its end. */
size_t call_site_of_system_call(const struct profile *profile, const struct function_list *path);
/* The place of the function that a waiting thread is said to be in: that one, or one further out.
 */
size_t call_site_of_wait(const struct profile *profile, const struct function_list *path);
/* The nearest of the program's own functions above that place, or NO_ID. */
uint32_t call_site_caller(const struct profile *profile, const struct function_list *path,
                          size_t place);
/* Replaces `callers` with all of those, the nearest first. Where the program's own functions are
 * not on the path, a library's or a runtime's stand in. */
void call_site_callers(const struct profile *profile, const struct function_list *path,
                       size_t place, struct function_list *callers);

/* Of a stack: the program's innermost function, and the call that it made from there into a
 * runtime, MPI or the kernel. Each is a function or NO_ID. */
struct own_call {
    uint32_t own, call;
    uint32_t named; /* `own`, or if that has no symbol the nearest caller in its binary with one */
};

/* For the first `stack_count` stacks, in one pass, for the caller to free. */
struct own_call *call_site_own_calls(const struct profile *profile, size_t stack_count);

/* Adds a function's name for a sentence: bare, and without the C library's private prefixes. */
void call_site_add_name(struct buffer *out, const struct profile *profile, uint32_t function);
