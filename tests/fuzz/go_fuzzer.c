/* A Go program's table of waiting goroutines, in this process's own memory. A byte of the input
 * from 128 up becomes a pointer into the same memory, so that trees and cycles are easily hit. */
#include <unistd.h>

#include "fuzz/harness.h"
#include "target/runtimes/go_locks.h"

enum { WORDS = 4096, POINTER = 128, TABLE_PERIOD_WORDS = 251 };

static bool discard(void *context, const void *block, size_t length, struct error *error)
{
    (void)context, (void)block, (void)length, (void)error;
    return true;
}

static struct stack_record unwind(void *context, int32_t pid, const struct registers *registers)
{
    (void)context, (void)pid, (void)registers;
    return (struct stack_record){.root = ROOT_TRUNCATED};
}

static void place(void *context, int32_t pid, struct wait_record *record)
{
    (void)context, (void)pid;
    harness_touch(record->name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t memory[WORDS];
    /* A lock at the first word belongs to the table's first entry. */
    size_t skipped = TABLE_PERIOD_WORDS - (uintptr_t)memory / sizeof *memory % TABLE_PERIOD_WORDS;
    uint64_t *words = memory + skipped;
    struct stream_writer *writer =
        stream_writer_create(&(struct stream_header){0}, (struct stream_sink){discard}, 0);
    struct go_locks locks = {0};
    go_locks_add(&locks, getpid(), (uintptr_t)words);
    /* The second poll finds half of it gone. */
    for (size_t length = size, poll = 0; poll < 2; length /= 2, poll++) {
        for (size_t i = 0; i < WORDS - skipped; i++)
            words[i] = i >= length         ? 0
                       : data[i] < POINTER ? data[i]
                                           : (uintptr_t)&words[data[i] - POINTER];
        locks.next_poll_ns = 0;
        go_locks_poll(&locks, &(struct go_locks_output){writer, unwind, place}, false);
    }
    go_locks_remove(&locks, getpid(), writer);
    go_locks_free(&locks);
    stream_writer_destroy(writer);
    return 0;
}
