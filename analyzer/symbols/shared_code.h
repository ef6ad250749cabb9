/* Code that several functions share, because a compiler or linker found them to be identical.
 *
 * A linker leaves the symbols of all the functions at one address, and so does gcc for static
 * functions. They have to be told from aliases, which are several names for one function. A
 * function whose address must stay its own gcc turns into a jump to its twin, or a copy of it, and
 * it points the calls in that source file at the twin. */
#pragma once

#include "base/id_map.h"
#include "symbols/symbol_table.h"
#include "symbols/symbolizer.h"

struct binary;

/* What has been found out, by symbol. A zeroed one is ready. */
struct shared_code_index {
    struct id_map positions;             /* by the symbol's start */
    ARRAY(struct shared_code *) results; /* NULL where the code is one function's */
};

/* The functions that share the code of `symbol`, or NULL if it is one function's. The result lasts
 * until the index is freed. */
const struct shared_code *shared_code_find(struct binary *binary, struct symbol *symbol);
/* For when the binary's symbols have changed. */
void shared_code_index_forget(struct shared_code_index *index);
void shared_code_index_free(struct shared_code_index *index);
