/* Puts each Python frame at the C frame of the eval loop that runs it. */
#include "target/runtimes/python/python.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>

#include "proc/proc.h"
#include "target/runtimes/python/code_cache.h"
#include "target/runtimes/python/line_table.h"
#include "target/syscall_text.h"

#define EVAL_LOOP "_PyEval_EvalFrameDefault"
enum { MAX_REMEMBERED = 4096 };

struct python {
    struct runtime runtime;
    struct python_layout layout;
    const struct module *module;
    struct module_range eval_loop, globals;
    /* Return addresses of the calls to the eval loop. They also tell its cold part, which has no
     * symbol in a stripped build. */
    struct id_map eval_calls;
    ARRAY(struct python_thread) threads;
    struct id_map thread_places; /* by tid */
    struct code_cache codes;
    struct python_chain chain;
    ARRAY(uint32_t) loops; /* the native frames of the latest walk that are eval loops */
};

struct python_recipe {
    struct python_layout layout;
    struct python_thread thread;
    int32_t tid;
};
_Static_assert(sizeof(struct python_recipe) <= MEMORY_RECIPE_BYTES, "the recipe must fit");

static void follow_recipe(const struct memory_recipe *generic, struct thread_memory *memory)
{
    struct python_recipe recipe;
    struct python_chain chain = {0};
    memcpy(&recipe, generic->bytes, sizeof recipe);
    if (recipe.tid != memory->live_tid)
        recipe.thread = (struct python_thread){0};
    if (python_chain_read(&recipe.layout, memory, &recipe.thread, &chain))
        code_cache_prefetch(&recipe.layout, memory, &chain);
    array_free(&chain);
}

static struct runtime *open_python(const struct exports *binary, int32_t tid, struct error *error)
{
    struct python_layout layout;
    char byte;
    if (!python_layout_find(binary, &layout, error))
        return NULL;
    errno = 0;
    if (!proc_read_memory(tid, layout.runtime, &byte, 1) && (errno == EPERM || errno == EACCES)) {
        error_set(error,
                  "Python shows as its C functions, since this user may not read its memory; "
                  "launch it with `hotspan record`, or attach with sudo");
        return NULL;
    }
    struct python *python = memory_zeroed(1, sizeof *python);
    *python = (struct python){{&python_runtime},
                              layout,
                              binary->module,
                              exports_find(binary, EVAL_LOOP),
                              exports_find(binary, "_PyRuntime")};
    return &python->runtime;
}

static void destroy(struct runtime *runtime)
{
    struct python *python = (struct python *)runtime;
    id_map_free(&python->eval_calls);
    array_free(&python->threads);
    id_map_free(&python->thread_places);
    code_cache_clear(&python->codes);
    array_free(&python->chain);
    array_free(&python->loops);
    free(python);
}

static bool holds(struct module_range range, uint64_t address)
{
    return address - range.address < range.size;
}

static bool is_interpreters(const struct python *python, const struct unwind_frame *frame)
{
    return frame->region && frame->region->module == python->module;
}

static void find_loops(struct python *python, const struct runtime_walk *walk)
{
    python->loops.count = 0;
    for (uint32_t i = 0; i < walk->depth; i++) {
        if (!is_interpreters(python, &walk->frames[i]))
            continue;
        uint64_t call = i + 1 < walk->depth ? walk->frames[i + 1].address : 0;
        bool named = holds(python->eval_loop, walk->frames[i].address);
        bool call_known = id_map_get(&python->eval_calls, call) != NO_ID;
        if (named || call_known)
            array_push(&python->loops, i);
        if (named && call && !call_known && python->eval_calls.entries.count < MAX_REMEMBERED)
            id_map_put(&python->eval_calls, call, 0);
    }
}

static struct python_thread *thread_of(struct python *python, int32_t tid)
{
    if (id_map_get(&python->thread_places, (uint32_t)tid) == NO_ID) {
        if (python->threads.count == MAX_REMEMBERED) { /* most of them have ended */
            id_map_clear(&python->thread_places);
            python->threads.count = 0;
        }
        id_map_put(&python->thread_places, (uint32_t)tid, (uint32_t)python->threads.count);
        array_push(&python->threads, (struct python_thread){0});
    }
    return &python->threads.items[id_map_get(&python->thread_places, (uint32_t)tid)];
}

/* The GIL's mutex and condition are the only futexes within _PyRuntime. */
static void add_gil_wait(const struct python *python, const struct runtime_walk *walk,
                         struct script_stack *stack)
{
    const struct registers *registers = walk->registers;
    unsigned word = architecture.syscall_arguments[0],
             operation = architecture.syscall_arguments[1];
    uint64_t command = registers->values[operation] & FUTEX_CMD_MASK;
    if (!walk->in_kernel || !(registers->known & REGISTER_BIT(word)) ||
        !holds(python->globals, registers->values[word]) ||
        (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) ||
        is_interpreters(python, walk->frames))
        return;
    while (!is_interpreters(python, &walk->frames[stack->own_native_frames]))
        stack->own_native_frames++;
    array_push(&stack->frames, (struct script_frame){"[GIL wait]"});
}

/* The native frame that runs the chain's frame `index`, from `native` outwards. NO_ID if the chain
 * is not this stack's. Before 3.11 each frame has a loop, and the innermost loop may be without
 * its frame for a moment. */
static uint32_t place_frame(const struct python *python, const struct runtime_walk *walk,
                            size_t index, uint32_t native)
{
    if (python->layout.minor < 11) {
        index += walk->whole && python->loops.count == python->chain.count + 1;
        return index < python->loops.count ? python->loops.items[index]
               : walk->whole               ? *array_last(&python->loops)
                                           : walk->depth - 1;
    }
    uint64_t anchor = python->chain.items[index].anchor;
    while (native + 1 < walk->depth && walk->frames[native + 1].stack_pointer <= anchor)
        native++;
    bool beyond = native + 1 == walk->depth && !walk->whole;
    return anchor >= walk->frames[native].stack_pointer &&
                   (beyond || is_interpreters(python, &walk->frames[native]))
               ? native
               : NO_ID;
}

static bool add_chain(struct python *python, const struct runtime_walk *walk,
                      struct script_stack *stack)
{
    uint32_t native = 0;
    code_cache_trim(&python->codes);
    for (size_t i = 0; i < python->chain.count; i++) {
        const struct python_frame *frame = &python->chain.items[i];
        if ((native = place_frame(python, walk, i, native)) == NO_ID)
            return false;
        const struct python_code *code = code_cache_find(
            &python->codes, &python->layout, walk->memory, walk->thread.tid, frame->code);
        if (!code)
            array_push(&stack->frames, (struct script_frame){.native = native});
        else if (code->name)
            array_push(&stack->frames,
                       (struct script_frame){
                           code->name, code->file, (uint32_t)code->header.first_line,
                           python_line_at(python->layout.minor,
                                          cursor_over(code->lines.items, code->lines.count),
                                          (uint32_t)code->header.first_line, frame->offset),
                           native});
    }
    return true;
}

static void walk_python(struct runtime *runtime, const struct runtime_walk *walk,
                        struct script_stack *stack)
{
    struct python *python = (struct python *)runtime;
    find_loops(python, walk);
    if (!python->loops.count)
        return;
    add_gil_wait(python, walk, stack);
    size_t waits = stack->frames.count;
    struct python_thread *thread = thread_of(python, walk->thread.tid);
    if (!python_chain_read(&python->layout, walk->memory, thread, &python->chain) ||
        !add_chain(python, walk, stack)) {
        stack->frames.count = waits;
        array_push(&stack->frames, (struct script_frame){.native = python->loops.items[0]});
        stack->incomplete = true;
    }
    struct python_recipe recipe = {python->layout, *thread, walk->thread.tid};
    walk->memory->recipe.follow = follow_recipe;
    memcpy(walk->memory->recipe.bytes, &recipe, sizeof recipe);
}

const struct runtime_type python_runtime = {"[python]", EVAL_LOOP, open_python, destroy,
                                            walk_python};
