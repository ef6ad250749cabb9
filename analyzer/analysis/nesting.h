/* Which timer each event ran inside: the innermost one that holds it on its thread. */
#pragma once

#include "query/selection.h"

/* The kept events of one timer under one parent. */
struct nesting_group {
    uint32_t timer;
    uint32_t parent; /* a timer, or NO_ID. Events that recurse share the outermost one's. */
    size_t count;
    int64_t total_ns; /* of a timer's events, with recursion counted once */
    int64_t self_ns;  /* less that of the timers inside them, kept or not */
};

struct nesting {
    ARRAY(struct nesting_group) groups;
    ARRAY(uint32_t *) event_groups; /* by timer and event: its group, or NO_ID if not kept */
};

struct nesting nesting_of(const struct selection *selection);
void nesting_free(struct nesting *nesting);
