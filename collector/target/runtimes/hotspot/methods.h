/* Java methods, and the places in them at which frames stand.
 *
 * A method does not change, so it is read after the sample, which costs the target nothing. Its
 * class may be unloaded and its address reused, so it is looked at again now and then. */
#pragma once

#include "base/buffer.h"
#include "base/id_map.h"
#include "base/string_pool.h"
#include "target/runtimes/hotspot/vm_structs.h"

struct java_method {
    const char *name; /* NULL for the JVM's own glue, which Java's stack traces also leave out */
    const char *file; /* below the root of its sources, such as com/shop/Cart.java; or NULL */
    struct module_range bytecodes;
    struct buffer lines;
    uint32_t first_line;
    bool synchronized;
    int64_t checked_ns;
};

struct java_place {
    uint32_t method;
    uint32_t line;
    uint32_t caller;    /* the place that it was inlined at, which is an earlier one; or NO_ID */
    bool closes_loop;   /* it is a branch backwards */
    bool takes_monitor; /* if the interpreter has called into the JVM from here */
};

/* Begin with `{vm}`. Ids last until it is cleared. */
struct java_methods {
    const struct vm_structs *vm;
    int64_t now_ns;
    ARRAY(struct java_method) methods;
    struct id_map method_ids; /* by address */
    ARRAY(struct java_place) places;
    struct id_map interpreted_places; /* by method and bytecode index */
    struct string_pool names;
    size_t kept_bytes;
};

void java_methods_clear(struct java_methods *methods);
/* NO_ID if there is no method at that address. */
uint32_t java_methods_find(struct java_methods *methods, uint64_t address);
/* Adds a place. `index` is that of a bytecode; one outside the method stands for its entry. */
uint32_t java_methods_add_place(struct java_methods *methods, uint32_t method, uint64_t index,
                                uint32_t caller);
/* The place of an interpreted frame, whose bytecode pointer is `pointer`. */
uint32_t java_methods_interpreted_place(struct java_methods *methods, uint32_t method,
                                        uint64_t pointer);
