#include "target/runtimes/script_stacks.h"

#include "target/runtimes/hotspot/hotspot.h"
#include "target/runtimes/python/python.h"

static const struct runtime_type *const runtime_types[] = {&python_runtime, &hotspot_runtime};

void script_stacks_free(struct script_stacks *scripts)
{
    array_free(&scripts->stack.frames);
    array_free(&scripts->joined);
}

static struct exports exports_of(const struct mapping *mapping)
{
    return exports_open(&mapping->image->module, mapping->region.bias,
                        mapping->image->elf.dynamic_address);
}

static const struct runtime_type *runtime_type_of(const struct mapping *mapping)
{
    struct image *image = mapping ? mapping->image : NULL;
    if (image && !image->runtime_sought) {
        struct exports exports = exports_of(mapping);
        for (size_t i = 0; i < COUNT_OF(runtime_types); i++)
            if (exports_find(&exports, runtime_types[i]->export).address)
                image->runtime_type = runtime_types[i];
        image->runtime_sought = !image->unreadable;
    }
    return image ? image->runtime_type : NULL;
}

static void open_runtime(struct script_stacks *scripts, struct process *process,
                         const struct mapping *mapping, int32_t tid)
{
    const struct runtime_type *type = runtime_type_of(mapping);
    struct exports exports = exports_of(mapping);
    struct error error = {0};
    process->runtime = type->open(&exports, tid, &error);
    process->runtime_sought = true;
    process->generator_found = type->step;
    if (error.kind && !scripts->failure_noted)
        stream_writer_note(scripts->writer, error.message);
    scripts->failure_noted |= error.kind;
}

static void seek_interpreter(struct script_stacks *scripts, struct process *process,
                             const struct runtime_walk *walk)
{
    for (uint32_t i = 0; i < walk->depth && !process->runtime_sought; i++) {
        const struct mapping *mapping = (const struct mapping *)walk->frames[i].region;
        const struct runtime_type *type = runtime_type_of(mapping);
        if (type && !type->step)
            open_runtime(scripts, process, mapping, walk->thread.tid);
    }
}

/* The stack need not pass through the runtime's binary before it is needed, and to look into every
 * binary of the process would be slow. */
static void seek_generator(struct script_stacks *scripts, struct process *process,
                           struct unwind_space space, int32_t tid)
{
    process->generator_sought = true;
    array_each (mapping, &process->mappings)
        for (size_t i = 0; i < COUNT_OF(runtime_types) && !process->runtime_sought; i++) {
            const char *library = runtime_types[i]->library;
            if (library && strcmp(file_base_name(mapping->told.path), library) == 0 &&
                space.find(space.context, mapping->region.start) &&
                runtime_type_of(mapping) == runtime_types[i])
                open_runtime(scripts, process, mapping, tid);
        }
}

enum unwind_verdict script_stacks_step(struct script_stacks *scripts, struct process *process,
                                       struct unwind_space space, int32_t tid,
                                       struct unwind_cursor *at)
{
    if (!process->generator_sought)
        seek_generator(scripts, process, space, tid);
    struct runtime *runtime = process->runtime;
    return runtime && runtime->type->step ? runtime->type->step(runtime, at) : UNWIND_UNDECIDED;
}

struct stack_record script_stacks_join(struct script_stacks *scripts, struct process *process,
                                       const struct runtime_walk *walk, struct stack_record native)
{
    seek_interpreter(scripts, process, walk);
    if (!process->runtime)
        return native;
    const struct runtime_type *type = process->runtime->type;
    struct script_stack *stack = &scripts->stack;
    stack->frames.count = stack->own_native_frames = 0;
    stack->incomplete = false;
    type->walk(process->runtime, walk, stack);
    if (!stack->frames.count)
        return native;

    uint32_t object =
        stream_writer_object(scripts->writer, &(struct object_record){OBJECT_NAMED, type->object});
    uint32_t kernel_depth = native.depth - walk->depth;
    const struct script_frame *next = stack->frames.items, *end = next + stack->frames.count;
    scripts->joined.count = 0;
    for (uint32_t at = 0; at < native.depth; at++) {
        struct frame_record record = native.frames[at];
        if (at >= kernel_depth) {
            uint32_t i = at - kernel_depth;
            for (; next < end && next->native <= i; next++)
                array_push(&scripts->joined,
                           (struct frame_record){object, next->first_line, next->name, next->file,
                                                 next->line});
            if (walk->frames[i].note)
                continue;
            const struct mapping *mapping = (const struct mapping *)walk->frames[i].region;
            if (i < stack->own_native_frames || runtime_type_of(mapping) == type)
                record.name = RUNTIME_FRAME_NAME;
        }
        array_push(&scripts->joined, record);
    }
    native.frames = scripts->joined.items;
    native.depth = (uint32_t)scripts->joined.count;
    if (stack->incomplete)
        native.root = ROOT_TRUNCATED;
    return native;
}
