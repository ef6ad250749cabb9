/* When one thread was seen under each of its call paths, so that a caller is given no kernel time
 * from before its work began or after it ended. A path is the outer calls of a stack, down to any
 * depth, and the function that the last of them entered. Samples show a path far more often than
 * probes catch a call under it. */
#pragma once

#include "experiment/records.h"

enum { PATH_SLOTS = 256 };

struct seen_path {
    uint64_t hash;
    int64_t first_ns, last_ns;
    uint32_t first_tick, last_tick, count;
};

/* A zeroed one has seen nothing. `tick` counts the thread's ticks. */
struct path_activity {
    struct seen_path paths[PATH_SLOTS];
};

void path_activity_note(struct path_activity *activity, const struct stack_record *stack,
                        uint32_t tick, int64_t time_ns);
/* Whether a path of this stack is usually seen too often to have gone unseen around `time_ns`. */
bool path_activity_rules_out(const struct path_activity *activity, const struct stack_record *stack,
                             uint32_t tick, int64_t time_ns);

/* The hash of a path with one more frame. */
uint64_t path_extend(uint64_t hash, const struct frame_record *frame);
