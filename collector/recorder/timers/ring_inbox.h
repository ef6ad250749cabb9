/* The sockets at which processes hand over their new rings. */
#pragma once

#include "base/array.h"
#include "timer_ring/rendezvous.h"

struct inbox_socket {
    int fd;
    bool trusts_user; /* senders that run as `user` need no token */
    uid_t user;
    pid_t target;        /* whom a listener is named after, or 0 */
    bool retired;        /* a listener that is closed once it is empty */
    struct ucred sender; /* of a connection */
    int64_t accepted_ns;
};

struct inbox_sockets {
    ARRAY_OF(struct inbox_socket);
};

struct ring_inbox {
    struct ring_contact contact; /* its address is "" if we cannot listen */
    struct inbox_sockets listeners;
    struct inbox_sockets connections; /* whose offers have not come yet */
};

struct ring_delivery {
    int fd; /* the receiver's to close; -1 if we had no descriptor to spare */
    pid_t pid;
    unsigned slot;
    bool trusted; /* it comes from a target's descendant, or from its user */
};

void ring_inbox_open(struct ring_inbox *inbox);
void ring_inbox_close(struct ring_inbox *inbox);
/* Async-signal-safe. */
void ring_inbox_close_descriptors(struct ring_inbox *inbox);

/* Also listens where `pid` and its descendants look when their environment names no collector. */
void ring_inbox_listen_for(struct ring_inbox *inbox, pid_t pid);
void ring_inbox_retire(struct ring_inbox *inbox, pid_t pid);

void ring_inbox_collect(struct ring_inbox *inbox,
                        void (*receive)(void *context, const struct ring_delivery *delivery),
                        void *context);
