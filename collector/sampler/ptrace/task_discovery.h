/* Finds new threads and children without tracing anything. The kernel tells which id it gave out
 * last, so only the ids since then need a look; a slower search now and then catches the rest. */
#pragma once

#include "sampler/ptrace/task_table.h"

struct task_discovery {
    int last_id_fd;
    pid_t last_id;
    bool adopts_orphans;
    struct pid_list pending_ids; /* ids that were given out, and did not yet show in /proc */
    int64_t next_search_ns;
};

/* With `adopts_orphans`, the collector's own children belong to the target too. */
void task_discovery_init(struct task_discovery *discovery, bool adopts_orphans);
void task_discovery_free(struct task_discovery *discovery);

/* Adds what is new to the table. Orphans get `period_ns`, and others their parents' periods. */
void task_discovery_poll(struct task_discovery *discovery, struct task_table *tasks,
                         int64_t period_ns);
void task_discovery_search(struct task_discovery *discovery, struct task_table *tasks,
                           int64_t period_ns, enum arrival arrival);
/* Looks only at the ids given out since the last look, which is cheap when there are none. */
void task_discovery_catch_up(struct task_discovery *discovery, struct task_table *tasks,
                             int64_t period_ns);
