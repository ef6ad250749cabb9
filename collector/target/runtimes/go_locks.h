/* Records the goroutines that wait for a lock. Such a goroutine is parked and on no thread, so each
 * is shown as a thread of its own for as long as it waits. */
#pragma once

#include "base/array.h"
#include "experiment/stream_writer.h"
#include "unwind/registers.h"

/* A zeroed one is ready. */
struct go_locks {
    ARRAY(struct go_process) processes;
    int64_t polled_ns, next_poll_ns;
};

void go_locks_free(struct go_locks *locks);

/* `variables` is the process's address of the zeroed variables of its Go binary. */
void go_locks_add(struct go_locks *locks, int32_t pid, uint64_t variables);
/* When it ends or runs another program. */
void go_locks_remove(struct go_locks *locks, int32_t pid, struct stream_writer *writer);

struct go_locks_output {
    struct stream_writer *writer;
    struct stack_record (*unwind)(void *context, int32_t pid, const struct registers *registers);
    /* Finds the binary that a lock lies in. */
    void (*place)(void *context, int32_t pid, struct wait_record *record);
    void *context;
};

/* Call it every few milliseconds. It does nothing until it is due. */
void go_locks_poll(struct go_locks *locks, const struct go_locks_output *output, bool paused);
