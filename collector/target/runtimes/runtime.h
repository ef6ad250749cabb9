/* The interface to a language runtime whose own functions are to appear in stacks. A runtime is a
 * folder here with a `struct runtime_type`, and a line in script_stacks.c. It reads a process from
 * outside, trusts nothing that it finds there, and gives out names and lines but never a value. */
#pragma once

#include "base/error.h"
#include "experiment/records.h"
#include "target/runtimes/exports.h"
#include "target/thread_memory.h"
#include "unwind/unwinder.h"

/* A thread at one instant, with its native stack already walked. */
struct runtime_walk {
    struct thread_id thread;
    const struct registers *registers;
    bool in_kernel;                    /* so the registers may hold a system call's arguments */
    const struct unwind_frame *frames; /* innermost first */
    uint32_t depth;
    bool whole;
    struct thread_memory *memory; /* of that instant; it may hold no more than the stack's copy */
};

struct script_frame {
    const char *name, *file;   /* NULL if not known */
    uint32_t first_line, line; /* where the function begins, and where it is; or 0 */
    uint32_t native; /* the native frame that runs it; never less than the previous frame's */
};

/* Names last until the runtime's next walk. */
struct script_stack {
    ARRAY(struct script_frame) frames; /* innermost first */
    /* So many of the innermost native frames work for the runtime, though not in its binary. */
    uint32_t own_native_frames;
    bool incomplete; /* some of its frames could not be read */
};

/* The first member of each runtime's own type, of which a process has one. */
struct runtime {
    const struct runtime_type *type;
};

struct runtime_type {
    const char *object; /* of its frames, such as `[python]` */
    const char *export; /* a symbol that its binary alone exports */
    /* Fails with a sentence for the user, if this build or this process cannot be read. */
    struct runtime *(*open)(const struct exports *binary, int32_t tid, struct error *error);
    void (*destroy)(struct runtime *runtime);
    /* Fills an empty stack, which stays empty if the thread is running no script. */
    void (*walk)(struct runtime *runtime, const struct runtime_walk *walk,
                 struct script_stack *stack);

    /* Only for a runtime that generates code. It is opened when a stack first meets such code in a
     * process that has mapped a file of this name. */
    const char *library;
    /* Called while the native stack is walked. A frame in which it leaves a note is shown only as
     * the script frames that `walk` then makes of it. */
    enum unwind_verdict (*step)(struct runtime *runtime, struct unwind_cursor *at);
};
