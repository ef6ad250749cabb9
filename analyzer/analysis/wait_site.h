/* Groups waits by where they happen: the call that blocked, and the caller that tells a person
 * what the wait is. Sites are found over the whole profile, so no filter changes their names. */
#pragma once

#include "analysis/call_site.h"
#include "base/id_map.h"

/* What the names on a stack say about its wait. */
enum wait_purpose {
    WAIT_UNCLEAR,   /* a semaphore, a bare futex, a read: it may be for anything */
    WAIT_FOR_LOCK,  /* also a barrier */
    WAIT_FOR_IO,    /* output, or a disk */
    WAIT_FOR_TIME,  /* a sleep */
    WAIT_FOR_EVENT, /* poll, epoll, a signal, or the end of a thread or a child */
    WAIT_FOR_CONDITION,
    WAIT_FOR_WORK, /* accept, or a function that is known to wait for work */
};

struct wait_site {
    uint32_t call;  /* a function, or FUNCTION_UNPLACED */
    uint32_t under; /* a function, or NO_ID */
    enum wait_purpose purpose;
};

/* Whether a thread that has nothing to do would wait in such a way, unlike for a lock or a disk. */
static inline bool wait_site_may_be_idle(const struct wait_site *site)
{
    return site->purpose == WAIT_FOR_TIME || site->purpose == WAIT_FOR_EVENT ||
           site->purpose == WAIT_FOR_CONDITION;
}

enum { WAIT_SITE_UNPLACED = 0 };

struct wait_sites {
    ARRAY_OF(struct wait_site);
    uint32_t *of_stack; /* by stack, for those in which some thread was blocked */
    /* A site whose waits are on a few different things has a copy for each of them. */
    struct id_map copies;    /* by site, and the first object of that name */
    uint32_t *first_objects; /* by wait object: the first that has its name */
};

struct wait_sites wait_sites_find(const struct profile *profile);
void wait_sites_free(struct wait_sites *sites);

/* The site of a blocked span, or its copy for what the span waits on: the row that it belongs in.
 */
uint32_t wait_sites_row(const struct wait_sites *sites, const struct profile *profile,
                        const struct profile_span *span);

/* Whether people are told of a wait for a lock in `under`, in place of the call. A barrier is no
 * lock, and a wait in an OpenMP runtime may be for either. */
bool wait_site_reads_as_lock(const struct profile *profile, const struct wait_site *site);

/* A mere address tells one lock from another, but says nothing about other waits on a futex. */
bool wait_object_is_telling(const struct profile_wait_object *object, enum wait_purpose purpose);
