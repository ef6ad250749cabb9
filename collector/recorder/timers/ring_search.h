/* Looks for rings among the descriptors of processes: once for those that had one before we came,
 * and then ever more rarely for those that cannot reach our sockets, as from another network
 * namespace. A zeroed search is empty and ready. */
#pragma once

#include <sys/types.h>

#include "base/id_map.h"

struct searched_process {
    pid_t pid;
    int64_t due_ns;
    int64_t interval_ns;
};

struct ring_search {
    ARRAY(struct searched_process) processes;
    struct id_map by_pid;
};

/* `fd` is a borrowed O_PATH descriptor. Returns whether the search of this process can end. */
typedef bool ring_search_visitor(void *context, pid_t pid, int fd);

void ring_search_free(struct ring_search *search);

/* Searches `pid` from `due_ns` on, until it is removed or a ring is found. */
void ring_search_add(struct ring_search *search, pid_t pid, int64_t due_ns);
void ring_search_remove(struct ring_search *search, pid_t pid);
void ring_search_run(struct ring_search *search, ring_search_visitor *visit, void *context);
