/* The names and line tables of a process's code objects.
 *
 * A code object does not change, so it is mostly read after the sample, which costs the target
 * nothing. But it may have been freed by then, and its address reused. So what is read counts only
 * if the object is alive and the same afterwards, each is looked at again at growing intervals, and
 * those that are likely to be freed soon are fetched while the thread stands still. */
#pragma once

#include "base/id_map.h"
#include "base/string_pool.h"
#include "target/runtimes/python/frame_chain.h"

/* What tells one code object from another at the same address. */
struct code_header {
    uint64_t name, file, lines, first_line;
};

struct python_code {
    struct code_header header;
    const char *name, *file; /* NULL for the interpreter's own trampolines */
    struct buffer lines;
    int64_t found_ns, checked_ns;
};

/* A zeroed cache is empty and ready. */
struct code_cache {
    ARRAY(struct python_code) codes;
    struct id_map places; /* by address */
    struct string_pool names;
    size_t kept_bytes; /* of line tables */
};

void code_cache_clear(struct code_cache *cache);
/* Forgets everything once it holds too much. That ends the life of the names. */
void code_cache_trim(struct code_cache *cache);

/* The code object that was at `address` at the instant of `memory`, or NULL if that is not known.
 * `tid` is any thread of the process. Valid until the next call. */
const struct python_code *code_cache_find(struct code_cache *cache,
                                          const struct python_layout *layout,
                                          struct thread_memory *memory, int32_t tid,
                                          uint64_t address);

/* On a pinned reader's thread: fetches the code of those frames that may not outlast the sample. */
void code_cache_prefetch(const struct python_layout *layout, struct thread_memory *memory,
                         const struct python_chain *chain);
