/* What /proc tells of threads and of the processes below others. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "experiment/records.h"

struct pid_list {
    ARRAY_OF(pid_t);
};

struct thread_facts {
    char name[64];
    char state;       /* R, S, D, T, t, Z... as in proc(5) */
    bool ending;      /* a zombie, or on its way to be one */
    bool before_exec; /* forked, and still running its parent's program */
    pid_t parent;
    unsigned cpu; /* where it last ran */
};

/* Parses the text of a `stat` file. */
bool thread_facts_parse(const char *text, struct thread_facts *facts);
/* False if the thread is gone. */
bool thread_facts_read(struct thread_id thread, struct thread_facts *facts);

/* Replaces `tids` with the threads of `pid`: none if it is gone. */
void process_tree_threads(pid_t pid, struct pid_list *tids);
/* Adds the descendants of the processes in `pids` to it, apart from the calling process. */
void process_tree_add_descendants(struct pid_list *pids);
/* The process that a thread belongs to, or 0 if there is no such thread. */
pid_t process_tree_owner(pid_t tid);
