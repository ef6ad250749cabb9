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

/* For an unwind_space: steps out of generated code if a runtime of the process knows it. `space`
 * must find the process's regions. */
enum unwind_verdict script_stacks_step(struct script_stacks *scripts, struct process *process,
                                       struct unwind_space space, int32_t tid,
                                       struct unwind_cursor *at);

/* `native` is `walk` as records, after any kernel frames. Returns it with the script's frames put
 * in, and the runtime's own marked; the frames last until the next call. */
struct stack_record script_stacks_join(struct script_stacks *scripts, struct process *process,
                                       const struct runtime_walk *walk, struct stack_record native);
