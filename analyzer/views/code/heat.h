/* Where in one function the time went: by line or by address, as the caller divides it. */
#pragma once

#include "analysis/fold.h"

struct heat_callee {
    uint32_t function; /* or NO_ID */
    int64_t ns;
};

/* A place in the function: a line, or an address. */
struct heat_site {
    uint64_t key;
    struct weight self;        /* in the function's own code */
    struct weight inlined;     /* in code that was inlined here */
    struct weight total;       /* those, and the calls made from here; recursion counts once */
    uint32_t location;         /* one that belongs to it */
    struct heat_callee next;   /* the next frame inwards, inlined or not, that took most */
    struct heat_callee called; /* what a call instruction here reached most */
};

struct heat {
    ARRAY(struct heat_site) sites; /* by key; also those that the filter leaves no time in */
    struct weight self, total;     /* of the function */
    enum metric metric;
};

/* The site of one of the function's frames. */
typedef uint64_t heat_key(const struct profile_location *location,
                          const struct profile_frame *frame);

/* `with_regions` counts the OpenMP regions that are written in the function as its own code. */
struct heat heat_of_function(const struct selection *selection, enum metric metric,
                             uint32_t function, bool with_regions, heat_key *key_of);
void heat_free(struct heat *heat);

/* The first site whose key is at least `key`; it may be the end of the array. */
size_t heat_site_from(const struct heat *heat, uint64_t key);
