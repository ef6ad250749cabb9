/* Shorter forms of demangled C++ and Rust names. Any other name comes through unchanged. */
#pragma once

#include "base/buffer.h"

struct cxx_name_cuts {
    unsigned template_depth; /* the levels of template arguments that stay */
    bool parameters;         /* these go too, with the return type and qualifiers */
    const char *ellipsis;    /* stands between the brackets; with NULL the brackets go as well */
};

/* The first `::` from `at` on that is within no brackets, or NULL. */
const char *cxx_name_next_scope(const char *name, const char *at);
/* The length of the longest start of the name, of at most `length`, that leaves no bracket open. */
size_t cxx_name_balanced_length(const char *name, size_t length);
/* Adds `<Vec as Drop>::drop` for `<alloc::vec::Vec as core::ops::Drop>::drop::<T>`. */
void cxx_name_add_short_paths(struct buffer *out, const char *name);

void cxx_name_add(struct buffer *out, const char *name, struct cxx_name_cuts cuts);
