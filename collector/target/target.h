/* The recorded processes and the code that they have mapped: turns what a sampler captured into
 * stacks ready for the stream. Tell it of changes in the order in which they happened, between the
 * samples. One thread at a time may use a target. Nothing here fails: what cannot be read gives a
 * truncated stack, and a note in the stream where a user can do something about it. */
#pragma once

#include <stddef.h>

#include "base/array.h"
#include "experiment/stream_writer.h"
#include "target/thread_memory.h"
#include "unwind/registers.h"

/* Objects and notes go to `writer`, which must outlive the target. */
struct target *target_create(struct stream_writer *writer);
void target_destroy(struct target *target);

/* From now on, stacks also hold the frames of the languages in target/runtimes. */
void target_read_scripts(struct target *target);

/* Called once for each ELF file, when a stack first passes through it. `fd` is open for reading on
 * the very file that is mapped, or if that is gone on a copy from memory. It is borrowed: dup it to
 * keep it, and read it with pread. */
typedef void target_binary_visitor(void *context, const struct object_record *object, int fd);
void target_visit_binaries(struct target *target, target_binary_visitor *visit, void *context);

/* An executable mapping, as in PERF_RECORD_MMAP2 (without `build_id`) or /proc/PID/maps. */
struct target_mapping {
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
    uint32_t device_major;
    uint32_t device_minor;
    uint64_t inode;
    uint64_t inode_generation; /* 0 if unknown */
    const char *path;          /* borrowed */
    int64_t seen_wall_ns;      /* for the target to set: when the file was at that path, or 0 */
};

/* Replaces whatever it overlaps. A process that is not yet known is added. */
void target_map(struct target *target, int32_t pid, const struct target_mapping *mapping);
/* Replaces the process's mappings with those of /proc/PID/maps: at attach, and after records were
 * lost. On failure returns false with the cause in errno, and changes nothing. */
bool target_read_maps(struct target *target, int32_t pid);
/* For a sampler that is not told of new mappings: from now on, the stacks of stopped and blocked
 * threads are checked against the living process, whose maps are read again when they differ. */
void target_watch_mappings(struct target *target);
/* For a new process, not a new thread: it starts with its parent's mappings. */
void target_fork(struct target *target, int32_t parent_pid, int32_t child_pid);
void target_exec(struct target *target, int32_t pid);
/* When the process's last thread has ended. */
void target_exit(struct target *target, int32_t pid);

/* The first mapping that ends above `address`, or NULL. It lasts until the mappings change. */
const struct target_mapping *target_next_mapping(struct target *target, int32_t pid,
                                                 uint64_t address);
/* The code of the first binary that ends above `address`, or NULL. Unless `unseen_too`, only those
 * count that a stack has passed through. Its module may be read until the next call. */
const struct unwind_region *target_next_code(struct target *target, int32_t pid, uint64_t address,
                                             bool unseen_too);

/* Reading the kernel's symbols takes tens of milliseconds, which the first kernel frame would
 * otherwise spend. The target takes over what it adopts; destroying accepts NULL. */
struct kernel_names *kernel_names_read(void);
void kernel_names_destroy(struct kernel_names *names);
void target_adopt_kernel_names(struct target *target, struct kernel_names *names);

/* A whole stack that was walked before its turn, under that version of its process's mappings. */
struct early_walk {
    struct stack_record stack; /* of depth 0 if there is none */
    uint64_t digest;           /* for stream_writer_digested_sample */
    uint64_t version;
};

/* A thread at one instant. */
struct target_capture {
    struct registers registers;   /* in user space; none known if the sample has none */
    const void *stack;            /* a copy of memory from the stack pointer up */
    size_t stack_bytes;           /* how much of it is valid: perf_event's `dyn_size` */
    bool stack_is_cut;            /* it fills all the room that it had */
    struct thread_memory *memory; /* more of the same instant, or NULL */
    const uint64_t *kernel_chain; /* innermost first; PERF_CONTEXT_* markers are understood */
    size_t kernel_depth;
    struct early_walk early;
};

static inline void target_capture_lend_stack(const struct target_capture *capture,
                                             struct thread_memory *memory)
{
    memory->stack_address = capture->registers.values[REGISTER_SP];
    memory->stack = capture->stack;
    memory->stack_bytes = capture->stack_bytes;
}

/* The frames belong to the target, and last until the next call that returns a stack. */
struct stack_record target_unwind(struct target *target, struct thread_id thread,
                                  const struct target_capture *capture);

struct walker;
struct frame_records {
    ARRAY_OF(struct frame_record);
};

/* Several threads may call this at once, each with a walker of its own, while nothing else uses the
 * target. The frames are appended to `frames`, and the caller points the stack at them.
 * The stacks of processes with a runtime of target/runtimes are left to target_unwind. */
struct early_walk target_walk_early(struct target *target, struct walker *walker, int32_t pid,
                                    const struct target_capture *capture,
                                    struct frame_records *frames);
/* After such walks: false if a binary could not be read, so that they may have been guesses. */
bool target_early_walks_hold(const struct target *target);

/* As target_unwind, for a thread that stands still, whose stack is read in place. */
struct stack_record target_unwind_stopped(struct target *target, struct thread_id thread,
                                          const struct registers *registers);

enum target_wait {
    TARGET_WAIT_FOUND,
    TARGET_WAIT_MOVED,  /* the thread is running, ran meanwhile, or has ended */
    TARGET_WAIT_DENIED, /* we may not look, as under Yama; asking again will not help */
};

/* The stack of a blocked thread, read from /proc without disturbing it. FOUND means that the thread
 * stood still during this call; whether that is the wait that the caller has in mind is for the
 * caller to tell, by the clock. */
enum target_wait target_blocked_stack(struct target *target, struct thread_id thread,
                                      struct stack_record *stack);
/* These two follow TARGET_WAIT_FOUND. A time at which the thread was in that wait: */
int64_t target_blocked_ns(const struct target *target);
/* What it waits on; false if its system call does not tell. The wait began at `since_ns` or later.
 * The name lasts until the next call. */
bool target_wait_object(struct target *target, struct thread_id thread, int64_t since_ns,
                        struct wait_record *record);

/* Writes the waits of Go's goroutines for locks. Call it every few milliseconds. */
void target_poll_goroutines(struct target *target, bool paused);
