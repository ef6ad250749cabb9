/* Pages of a process's memory as they were while one of its threads stood still. Either they are
 * read on demand, from a thread that is stopped or blocked now, or they were read beforehand, and
 * the pages that turn out to be missing are noted for next time. A zeroed one holds nothing. */
#pragma once

#include "base/buffer.h"

enum { MEMORY_PAGE_BYTES = 4096, MEMORY_RECIPE_BYTES = 128 };

struct memory_page {
    uint64_t address;
    bool used; /* by thread_memory_read */
};

struct thread_memory;

/* For pages that cannot be foreseen, but only reached through pointers. `follow` peeks at what a
 * later walk will want. It runs on any thread, so all that it needs is in `bytes`. */
struct memory_recipe {
    void (*follow)(const struct memory_recipe *recipe, struct thread_memory *memory);
    char bytes[MEMORY_RECIPE_BYTES];
};

struct thread_memory {
    /* The stack pointer, and the kernel's copy from there up, which is borrowed and may be empty.
     */
    uint64_t stack_address;
    const char *stack;
    size_t stack_bytes;
    ARRAY(struct memory_page) pages;
    struct buffer bytes; /* of those pages, in the same order */
    size_t latest;       /* the page that was last used */
    int32_t live_tid;    /* to read missing pages from, or 0 */
    ARRAY(uint64_t) missed;
    struct memory_recipe recipe; /* left by a walk, for the next sample */
};

/* Empties it, and keeps its allocations. */
void thread_memory_reset(struct thread_memory *memory, int32_t live_tid);
void thread_memory_free(struct thread_memory *memory);

/* Adds up to `count` pages from the one that holds `address`. Returns how many could be read. */
size_t thread_memory_fetch(struct thread_memory *memory, int32_t tid, uint64_t address,
                           size_t count);
bool thread_memory_read(struct thread_memory *memory, uint64_t address, void *out, size_t length);
/* The same for a recipe's reads: it also looks in the stack's copy, and notes nothing. */
bool thread_memory_peek(struct thread_memory *memory, uint64_t address, void *out, size_t length);

static inline uint64_t memory_page_of(uint64_t address)
{
    return address & ~(uint64_t)(MEMORY_PAGE_BYTES - 1);
}
