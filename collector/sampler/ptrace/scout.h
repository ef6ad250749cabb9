/* Finds new threads and children without tracing anything. The kernel tells which id it gave out
 * last, so only the ids since then need a look; a slower search now and then catches the rest. */
#pragma once

#include "sampler/ptrace/roster.h"

struct scout {
    int last_id_fd;
    pid_t last_id;
    bool adopts_orphans;
    struct pid_list unborn; /* ids that were given out, and did not yet show in /proc */
    int64_t next_search_ns;
};

/* With `adopts_orphans`, the collector's own children belong to the target too. */
void scout_init(struct scout *scout, bool adopts_orphans);
void scout_free(struct scout *scout);

/* Adds what is new to the roster. Orphans get `period_ns`, and others their parents' periods. */
void scout_look(struct scout *scout, struct roster *roster, int64_t period_ns);
void scout_search(struct scout *scout, struct roster *roster, int64_t period_ns,
                  enum arrival arrival);
