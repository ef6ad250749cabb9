/* One thread's calls of a function that have not yet returned. An exit belongs to the call that was
 * entered with the same stack pointer and return address, which holds through recursion and tail
 * calls. A call that the stack has risen above was left some other way, as by an exception or
 * longjmp, and is counted as unmatched. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

/* A thread at a breakpoint. */
struct call_point {
    int64_t time_ns;
    uint64_t address, sp;
    uint64_t top;        /* the return address: the word at `sp`, or the link register */
    unsigned word_bytes; /* what a return takes off the stack */
};

struct open_call {
    struct call_point entry;
    bool timed; /* otherwise it is followed only so that its exit is not taken for another's */
};

struct open_calls {
    ARRAY_OF(struct open_call); /* the outermost first */
};

/* All three add the timed calls that they give up to `*unmatched`. */
void open_calls_enter(struct open_calls *calls, const struct open_call *call, uint64_t *unmatched);
/* For a thread at a return instruction or, if `returned`, at an address that calls return to.
 * Returns whether that ends a timed call. */
bool open_calls_leave(struct open_calls *calls, const struct call_point *point, bool returned,
                      int64_t *start_ns, uint64_t *unmatched);
void open_calls_drop(struct open_calls *calls, uint64_t *unmatched);
