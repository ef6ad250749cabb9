/* Shorter forms of demangled C++ and Rust names. Any other name comes through unchanged. */
#pragma once

#include "base/buffer.h"

struct cxx_name_cuts {
    unsigned template_depth; /* the levels of template arguments that stay */
    bool parameters;         /* these go too, with the return type and qualifiers */
    const char *ellipsis;    /* stands between the brackets; with NULL the brackets go as well */
};

void cxx_name_add(struct buffer *out, const char *name, struct cxx_name_cuts cuts);
