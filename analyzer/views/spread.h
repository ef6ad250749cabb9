/* How evenly each function's time is spread over ranks, processes or threads. */
#pragma once

#include "views/view.h"

struct spread_of_time {
    int64_t lowest_ns, mean_ns, highest_ns;
    uint32_t highest_thread; /* a thread of the group that has the highest, or NO_ID */
};

struct spread {
    struct spread_of_time self, total;
};

/* By function id, for the caller to free. The groups are those with any time in the selection;
 * one that never ran a function counts as zero for it. */
struct spread *spread_functions(const struct selection *selection, enum view_by by,
                                enum metric metric, size_t *group_count);

/* The rank, pid or tid that names a thread's group. */
int32_t spread_group_number(const struct profile_thread *thread, enum view_by by);
