/* From the name that the linker knows to the one in the source. */
#pragma once

#include "base/string_pool.h"

struct source_name {
    const char *function;
    const char *scope; /* as in struct symbol_frame */
};

/* Demangles C++, Rust, D, OCaml, Free Pascal and Fortran modules, and drops what compilers and
 * linkers append. A C++ function's parameters become its scope, which tells overloads apart. The
 * pool keeps both. */
struct source_name source_name_of_symbol(struct string_pool *pool, const char *symbol);

/* Whether the symbol is in the mangled form of C++, Rust or D. */
bool source_name_is_mangled(const char *symbol);
/* Its length without a version and without endings such as `.cold` and `.isra.0`. */
size_t source_name_stem_length(const char *symbol);
