/* The functions of one unit that have code, and the calls that were inlined into them. A function's
 * insides are read when an address first falls in it. */
#pragma once

#include "symbols/dwarf/unit.h"

/* A function, or a call inlined into one. */
struct code_scope {
    uint64_t offset; /* of its entry */
    uint64_t call_file;
    uint32_t call_line;
    uint32_t first_range, range_count;
    uint32_t end; /* the scopes inside it come next, up to this index */
};

struct indexed_function {
    uint64_t offset, end_offset;
    uint32_t scope; /* NO_ID until it is read */
    bool calls_read;
};

/* Zeroed but for `unit`, it is ready. */
struct function_index {
    struct unit *unit;
    enum { SEARCHED_NOTHING, SEARCHED_NAMESPACES, SEARCHED_EVERYTHING } searched;
    ARRAY(struct indexed_function) functions;
    struct id_map function_ids; /* by offset */
    struct range_map map;       /* of functions */
    ARRAY(struct code_scope) scopes;
    struct address_ranges ranges; /* of scopes */
    struct id_map call_ids;       /* by return address */
    ARRAY(struct die_reference) callees;
};

/* Valid until the index is next searched. */
struct scope_chain {
    ARRAY_OF(const struct code_scope *);
};

/* Adds the scopes that hold `address`, the function first. Functions that are defined inside types
 * or other functions cost more to find, and are looked for only if `try_hard`. */
void function_index_find(struct function_index *index, uint64_t address, bool try_hard,
                         struct scope_chain *chain);
/* Whether some function's entry claims the address. */
bool function_index_holds(struct function_index *index, uint64_t address);
/* The entry of the function that the call whose last byte is at `address` names. */
struct die_reference function_index_callee(struct function_index *index, uint64_t address);
/* Reads every function's scopes. */
void function_index_read_all(struct function_index *index);
void function_index_free(struct function_index *index);
