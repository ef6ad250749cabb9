/* Finds the language runtime of a process, and joins its frames to the native ones. */
#pragma once

#include "target/process.h"
#include "target/runtimes/runtime.h"

/* Begin with `{writer}`. */
struct script_stacks {
    struct stream_writer *writer;
    struct script_stack stack;
    ARRAY(struct frame_record) joined;
    bool failure_noted;
};

void script_stacks_free(struct script_stacks *scripts);

/* `native` is `walk` as records, after any kernel frames. Returns it with the script's frames put
 * in, and the runtime's own marked; the frames last until the next call. */
struct stack_record script_stacks_join(struct script_stacks *scripts, struct process *process,
                                       const struct runtime_walk *walk, struct stack_record native);
