/* Finds what a blocked thread waits on, and who may end its wait, from the arguments of its system
 * call. It reads names, addresses and a lock's owner, and never what a file or a socket carries. */
#pragma once

#include "base/id_map.h"
#include "proc/process_tree.h"
#include "target/socket_peer.h"
#include "target/syscall_text.h"

/* One end of a pipe or a socket. */
struct channel_end {
    struct socket_peer peer;
    int32_t peer_pid;        /* the one recorded process that has the other end, or 0 */
    struct thread_id waiter; /* the thread that waits on it; the tid is -1 if several do */
    unsigned lookups;
    int64_t looked_up_ns;
};

/* What is remembered from one wait to the next. A zeroed one is ready. */
struct wait_objects {
    ARRAY(struct channel_end) ends;
    struct id_map end_ids;     /* by inode and direction */
    struct id_map large_polls; /* epoll descriptors that are too large to list, by pid and number */
    struct id_map own_ids;     /* by pid: 1 if it lives in another PID namespace, else 0 */
    int64_t next_lookup_ns;
    char name[4096];
};

void wait_objects_free(struct wait_objects *objects);

struct blocked_call {
    struct thread_id thread;
    char text[256];             /* of its syscall file */
    struct registers registers; /* from that */
    int64_t since_ns;
    /* Adds the processes among which the other end of a pipe or a socket is sought. */
    void (*list_processes)(void *context, struct pid_list *pids);
    void *context;
};

/* False for a call that has no object, such as a sleep, or if the thread has left the call. The
 * name lasts until the next use of `objects`. A lock's address is the process's, and has no object.
 */
bool wait_object_find(struct wait_objects *objects, const struct blocked_call *blocked,
                      struct wait_record *record);
