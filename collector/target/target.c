#include "target/target.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/id_map.h"
#include "base/search.h"
#include "proc/proc.h"
#include "proc/process_tree.h"
#include "target/catalogue.h"
#include "target/runtimes/go_locks.h"
#include "target/runtimes/script_stacks.h"
#include "target/wait_object.h"
#include "target/walker.h"

enum { REREAD_COST_FACTOR = 20, MAX_KERNEL_DEPTH = 256 };

#define REREAD_SAVINGS_NS (100 * NS_PER_MS)

struct target {
    struct catalogue catalogue;
    struct unwinder *unwinder;
    ARRAY(struct process *) processes;
    struct id_map positions;      /* in `processes`, by pid */
    struct script_stacks scripts; /* its writer is NULL while none are read */
    bool watches_mappings;
    uint64_t walk_count;
    uint64_t last_version;
    struct wait_objects wait_objects;
    struct blocked_call blocked; /* the last that target_blocked_stack found */
    int64_t blocked_ns;
    struct go_locks go_locks;

    struct process *walked;
    int32_t walked_id;
    struct thread_memory live_memory;
    struct unwind_frame frames[RECORD_MAX_DEPTH];
    struct frame_record records[RECORD_MAX_DEPTH];
};

struct target *target_create(struct stream_writer *writer)
{
    struct target *target = memory_zeroed(1, sizeof *target);
    catalogue_init(&target->catalogue, writer);
    target->unwinder = unwinder_create();
    return target;
}

void target_destroy(struct target *target)
{
    if (!target)
        return;
    array_each (process, &target->processes)
        process_destroy(*process);
    array_free(&target->processes);
    id_map_free(&target->positions);
    wait_objects_free(&target->wait_objects);
    go_locks_free(&target->go_locks);
    catalogue_free(&target->catalogue);
    script_stacks_free(&target->scripts);
    unwinder_destroy(target->unwinder);
    thread_memory_free(&target->live_memory);
    free(target);
}

void target_visit_binaries(struct target *target, target_binary_visitor *visit, void *context)
{
    target->catalogue.images->visit = visit;
    target->catalogue.images->visit_context = context;
}

void target_read_scripts(struct target *target)
{
    target->scripts.writer = target->catalogue.writer;
}

void target_watch_mappings(struct target *target)
{
    target->watches_mappings = true;
}

void target_adopt_kernel_names(struct target *target, struct kernel_names *names)
{
    kernel_names_destroy(target->catalogue.kernel_names);
    target->catalogue.kernel_names = names;
}

static struct process *find_process(const struct target *target, int32_t pid)
{
    uint32_t position = id_map_get(&target->positions, (uint32_t)pid);
    return position == NO_ID ? NULL : target->processes.items[position];
}

static struct process *add_process(struct target *target, struct process *process)
{
    id_map_put(&target->positions, (uint32_t)process->pid, (uint32_t)target->processes.count);
    array_push(&target->processes, process);
    process->version = ++target->last_version;
    return process;
}

static struct process *process_to_change(struct target *target, int32_t pid)
{
    struct process *process = find_process(target, pid);
    if (!process)
        return add_process(target, process_create(pid));
    process->version = ++target->last_version;
    return process;
}

void target_map(struct target *target, int32_t pid, const struct target_mapping *mapping)
{
    process_map(process_to_change(target, pid), mapping);
}

bool target_read_maps(struct target *target, int32_t pid)
{
    bool known = find_process(target, pid);
    if (process_read_maps(process_to_change(target, pid)))
        return true;
    int code = errno;
    if (!known)
        target_exit(target, pid);
    errno = code;
    return false;
}

void target_fork(struct target *target, int32_t parent_pid, int32_t child_pid)
{
    target_exit(target, child_pid);
    const struct process *parent = find_process(target, parent_pid);
    add_process(target, parent ? process_fork(parent, child_pid) : process_create(child_pid));
}

void target_exec(struct target *target, int32_t pid)
{
    go_locks_remove(&target->go_locks, pid, target->catalogue.writer);
    process_exec(process_to_change(target, pid));
}

void target_exit(struct target *target, int32_t pid)
{
    uint32_t position = id_map_get(&target->positions, (uint32_t)pid);
    if (position == NO_ID)
        return;
    go_locks_remove(&target->go_locks, pid, target->catalogue.writer);
    struct process *process = target->processes.items[position];
    struct process *last = target->processes.items[--target->processes.count];
    target->processes.items[position] = last;
    id_map_put(&target->positions, (uint32_t)last->pid, position);
    id_map_remove(&target->positions, (uint32_t)pid);
    process_destroy(process);
}

/* A binary's zeroed variables follow the last of what is loaded from its file. */
static void watch_go_locks(struct target *target, int32_t pid, const struct mapping *mapping)
{
    const struct loaded_elf *elf = mapping->image ? &mapping->image->elf : NULL;
    if (!elf || !elf->layout.go_table.size || elf->layout.narrow)
        return;
    const struct elf_segment *last = &elf->segments[elf->segment_count - 1];
    go_locks_add(&target->go_locks, pid,
                 (mapping->region.bias + last->address + last->size) & ~UINT64_C(7));
}

static const struct unwind_region *open_region(struct target *target, const struct process *process,
                                               struct mapping *mapping)
{
    if (mapping->kind == MAPPING_UNSEEN) {
        catalogue_identify(&target->catalogue, process, mapping);
        watch_go_locks(target, process->pid, mapping);
    }
    if (mapping->image)
        mapping->image->user =
            (struct image_user){process->pid, process->ancestor_pid, &mapping->told};
    return &mapping->region;
}

static const struct unwind_region *find_region(void *context, uint64_t address)
{
    struct target *target = context;
    struct mapping *mapping = process_find(target->walked, address);
    return mapping ? open_region(target, target->walked, mapping) : NULL;
}

const struct target_mapping *target_next_mapping(struct target *target, int32_t pid,
                                                 uint64_t address)
{
    const struct process *process = find_process(target, pid);
    const struct mapping *mapping = process ? process_find_next(process, address) : NULL;
    return mapping ? &mapping->told : NULL;
}

const struct unwind_region *target_next_code(struct target *target, int32_t pid, uint64_t address,
                                             bool unseen_too)
{
    const struct process *process = find_process(target, pid);
    for (struct mapping *mapping; process && (mapping = process_find_next(process, address));
         address = mapping->region.start + mapping->region.length) {
        if (mapping->kind == MAPPING_UNSEEN && !unseen_too)
            continue;
        const struct unwind_region *region = open_region(target, process, mapping);
        if (region->module && region->module->serial)
            return region;
    }
    return NULL;
}

static struct mapping *mapping_of(const struct target *target, uint32_t frame)
{
    return (struct mapping *)target->frames[frame].region;
}

/* Beyond a binary whose tables could not be read, the walk was guessing. */
static void discard_guesses(struct target *target, struct unwind_result *result)
{
    for (uint32_t i = 0; i < result->depth; i++) {
        const struct mapping *mapping = mapping_of(target, i);
        if (mapping && mapping->image && mapping->image->unreadable)
            *result = (struct unwind_result){i + 1, UNWIND_NO_RULE};
    }
    image_set_start_afresh(target->catalogue.images);
}

static enum unwind_verdict step_generated(void *context, struct unwind_cursor *at)
{
    struct target *target = context;
    return script_stacks_step(&target->scripts, target->walked,
                              (struct unwind_space){find_region, target}, target->walked_id, at);
}

static struct unwind_result walk(struct target *target, const struct registers *registers,
                                 struct stack_copy *stack, uint32_t capacity)
{
    catalogue_begin_walk(&target->catalogue, target->walked, target->walked_id, registers->narrow);
    struct unwind_space space = {find_region, target,
                                 target->scripts.writer ? step_generated : NULL};
    struct unwind_result result =
        unwinder_walk(target->unwinder, space, registers, stack, target->frames, capacity);
    if (target->catalogue.images->any_unreadable)
        discard_guesses(target, &result);
    return result;
}

static struct stack_record make_record(struct target *target, uint32_t kernel_depth,
                                       struct unwind_result result, struct runtime_walk *walk)
{
    catalogue_user_frames(&target->catalogue, target->walked, target->frames, result.depth,
                          target->records + kernel_depth);
    struct stack_record record = {target->records, kernel_depth + result.depth,
                                  result.end == UNWIND_ROOT ? ROOT_WHOLE : ROOT_TRUNCATED};
    if (!target->scripts.writer)
        return record;
    walk->frames = target->frames;
    walk->depth = result.depth;
    walk->whole = result.end == UNWIND_ROOT;
    return script_stacks_join(&target->scripts, target->walked, walk, record);
}

static uint32_t add_kernel_frames(struct target *target, const struct target_capture *capture,
                                  struct frame_record *records)
{
    uint32_t depth = 0;
    for (size_t i = 0; i < capture->kernel_depth && depth < MAX_KERNEL_DEPTH; i++) {
        uint64_t address = capture->kernel_chain[i];
        if (address == (uint64_t)PERF_CONTEXT_USER)
            break;
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            continue;
        records[depth] = catalogue_kernel_frame(&target->catalogue, address - (depth > 0));
        depth++;
    }
    return depth;
}

static bool read_memory(void *memory, uint64_t address, void *out, size_t length)
{
    return thread_memory_read(memory, address, out, length);
}

/* A name goes with its address, so these two tell the frames apart. */
static uint64_t digest_of(const struct frame_record *frames, uint32_t depth)
{
    uint64_t digest = depth;
    for (const struct frame_record *frame = frames; frame < frames + depth; frame++) {
        digest = (digest ^ frame->address) * 0x9e3779b97f4a7c15U;
        digest = ((digest ^ digest >> 32) + frame->object) * 0xbf58476d1ce4e5b9U;
        digest ^= digest >> 29;
    }
    return digest;
}

static bool may_hold_runtime(const struct unwind_frame *frames, uint32_t depth)
{
    for (uint32_t i = 0; i < depth; i++) {
        const struct image *image = ((const struct mapping *)frames[i].region)->image;
        if (image && (!image->runtime_sought || image->runtime_type))
            return true;
    }
    return false;
}

struct early_walk target_walk_early(struct target *target, struct walker *walker, int32_t pid,
                                    const struct target_capture *capture,
                                    struct frame_records *frames)
{
    struct process *process = find_process(target, pid);
    /* The first kernel frame changes the catalogue. */
    if (!process || process->runtime || target->watches_mappings ||
        (capture->kernel_depth && target->catalogue.kernel_object == NO_ID))
        return (struct early_walk){0};
    uint32_t depth;
    const struct unwind_frame *walked =
        walker_walk(walker, process, capture, RECORD_MAX_DEPTH - MAX_KERNEL_DEPTH, &depth);
    if (!walked || (target->scripts.writer && may_hold_runtime(walked, depth)))
        return (struct early_walk){0};
    array_reserve(frames, frames->count + capture->kernel_depth + depth);
    struct frame_record *records = frames->items + frames->count;
    uint32_t kernel_depth = add_kernel_frames(target, capture, records);
    catalogue_user_frames(&target->catalogue, process, walked, depth, records + kernel_depth);
    depth += kernel_depth;
    frames->count += depth;
    return (struct early_walk){
        {NULL, depth, ROOT_WHOLE}, digest_of(records, depth), process->version};
}

bool target_early_walks_hold(const struct target *target)
{
    return !target->catalogue.images->any_unreadable;
}

struct stack_record target_unwind(struct target *target, struct thread_id thread,
                                  const struct target_capture *capture)
{
    struct process stranger = {thread.pid};
    struct process *process = find_process(target, thread.pid);
    if (capture->early.stack.depth && process && capture->early.version == process->version)
        return capture->early.stack;
    target->walked = process ? process : &stranger;
    target->walked_id = thread.pid;
    uint32_t kernel_depth = add_kernel_frames(target, capture, target->records);
    struct thread_memory *memory = capture->memory ? capture->memory : &target->live_memory;
    thread_memory_reset(&target->live_memory, 0);
    target_capture_lend_stack(capture, memory);
    struct stack_copy stack = {memory->stack_address, capture->stack, capture->stack_bytes,
                               read_memory, memory};
    struct unwind_result result =
        walk(target, &capture->registers, &stack, RECORD_MAX_DEPTH - kernel_depth);
    /* In the middle of exec or exit a thread has no user stack, so the kernel's is all there is. */
    if (kernel_depth && !capture->stack_bytes && (!result.depth || !mapping_of(target, 0)))
        result = (struct unwind_result){0, UNWIND_ROOT};
    struct stack_record record = make_record(
        target, kernel_depth, result,
        &(struct runtime_walk){thread, &capture->registers, kernel_depth > 0, .memory = memory});
    target->walked = NULL;
    return record;
}

/* Forgets the mappings that a walk went through and the process no longer has. */
static bool forget_stale_mappings(struct target *target, struct unwind_result result)
{
    bool any = false;
    target->walk_count++;
    for (uint32_t i = 0; i < result.depth; i++) {
        struct mapping *mapping = mapping_of(target, i);
        if (!mapping || mapping->checked_at == target->walk_count)
            continue;
        if (!mapping_is_current(mapping, target->walked_id)) {
            mapping_forget(mapping);
            any = true;
        }
        mapping->checked_at = target->walk_count;
    }
    return any;
}

/* A stack that ends in garbage would otherwise have the maps read for every sample. A program that
 * is loading its libraries needs several readings in a row, so unused time is saved up. */
static bool reread_maps(struct process *process, bool surely_changed)
{
    if (!surely_changed && clock_monotonic_ns() < process->next_reread_ns)
        return false;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool read = process_read_maps(process);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    int64_t from_ns = MAX(process->next_reread_ns, clock_monotonic_ns() - REREAD_SAVINGS_NS);
    process->next_reread_ns = MIN(from_ns, clock_monotonic_ns()) + REREAD_COST_FACTOR * cost_ns;
    return read;
}

static struct unwind_result walk_in_place(struct target *target, struct registers registers,
                                          bool width_known)
{
    const struct unwind_region *region = find_region(target, registers.values[REGISTER_IP]);
    if (!width_known && region && region->module && region->module->serial &&
        region->module->layout.narrow) {
        registers.narrow = true;
        registers.known &= REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP);
    }
    struct stack_copy stack = {registers.values[REGISTER_SP], .read_beyond = read_memory,
                               &target->live_memory};
    return walk(target, &registers, &stack, RECORD_MAX_DEPTH);
}

static struct stack_record unwind_in_place(struct target *target, struct thread_id thread,
                                           const struct registers *registers, bool width_known)
{
    struct process stranger = {thread.pid};
    struct process *process = find_process(target, thread.pid);
    target->walked = process ? process : &stranger;
    target->walked_id = thread.tid;
    thread_memory_reset(&target->live_memory, thread.tid);
    target->live_memory.stack_address = registers->values[REGISTER_SP];
    struct unwind_result result = walk_in_place(target, *registers, width_known);
    if (process && target->watches_mappings) {
        bool stale = forget_stale_mappings(target, result);
        bool leaf_unmapped = result.depth == 1 && !mapping_of(target, 0);
        bool suspect = result.end != UNWIND_ROOT && result.end != UNWIND_TOO_DEEP;
        if (((stale || suspect) && reread_maps(process, stale || leaf_unmapped)) || stale)
            result = walk_in_place(target, *registers, width_known);
    }
    struct stack_record record = make_record(
        target, 0, result,
        &(struct runtime_walk){thread, registers, !width_known, .memory = &target->live_memory});
    target->walked = NULL;
    return record;
}

struct stack_record target_unwind_stopped(struct target *target, struct thread_id thread,
                                          const struct registers *registers)
{
    target->blocked.thread.tid = 0;
    return unwind_in_place(target, thread, registers, true);
}

/* `witness_fd` is a file whose text changes whenever the thread runs. */
static enum target_wait read_blocked_stack(struct target *target, struct thread_id thread,
                                           int syscall_fd, int witness_fd,
                                           struct stack_record *stack)
{
    struct blocked_call *blocked = &target->blocked;
    char before[256], after[256];
    if (!proc_reread(witness_fd, before, sizeof before) ||
        !proc_reread(syscall_fd, blocked->text, sizeof blocked->text))
        return errno == EPERM || errno == EACCES ? TARGET_WAIT_DENIED : TARGET_WAIT_MOVED;
    target->blocked_ns = clock_monotonic_ns();
    blocked->thread = thread;
    if (!syscall_text_parse(blocked->text, &blocked->registers))
        return TARGET_WAIT_MOVED;
    *stack = unwind_in_place(target, thread, &blocked->registers, false);
    bool still = proc_reread(witness_fd, after, sizeof after) && strcmp(before, after) == 0;
    return still ? TARGET_WAIT_FOUND : TARGET_WAIT_MOVED;
}

enum target_wait target_blocked_stack(struct target *target, struct thread_id thread,
                                      struct stack_record *stack)
{
    int syscall_fd = proc_open_thread(thread, "syscall");
    if (syscall_fd < 0) {
        struct thread_facts facts;
        /* The files of a thread that is ending pass to root. */
        bool refused = (errno == EPERM || errno == EACCES) && thread_facts_read(thread, &facts) &&
                       !facts.ending;
        return refused ? TARGET_WAIT_DENIED : TARGET_WAIT_MOVED;
    }
    int schedule_fd = proc_open_thread(thread, "schedstat");
    enum target_wait found = read_blocked_stack(target, thread, syscall_fd,
                                                schedule_fd >= 0 ? schedule_fd : syscall_fd, stack);
    if (schedule_fd >= 0)
        close(schedule_fd);
    close(syscall_fd);
    return found;
}

static void list_processes(void *context, struct pid_list *pids)
{
    const struct target *target = context;
    array_each (process, &target->processes)
        array_push(pids, (*process)->pid);
}

/* Only code is known to be mapped, and a binary's variables follow its code. Whether the address is
 * really one of them is for its symbols to say. */
static void place_lock(void *target, int32_t pid, struct wait_record *record)
{
    const struct process *process = find_process(target, pid);
    size_t after = process ? search_first(i, process->mappings.count,
                                          process->mappings.items[i].told.start > record->address)
                           : 0;
    const struct mapping *code = after ? &process->mappings.items[after - 1] : NULL;
    if (code && code->kind == MAPPING_IMAGE && record->address - code->told.start <= INT32_MAX) {
        record->object = code->object;
        record->address -= code->region.bias;
    }
}

int64_t target_blocked_ns(const struct target *target)
{
    return target->blocked_ns;
}

bool target_wait_object(struct target *target, struct thread_id thread, int64_t since_ns,
                        struct wait_record *record)
{
    target->blocked.since_ns = since_ns;
    target->blocked.list_processes = list_processes;
    target->blocked.context = target;
    if (thread.tid != target->blocked.thread.tid ||
        !wait_object_find(&target->wait_objects, &target->blocked, record))
        return false;
    if (record->address)
        place_lock(target, thread.pid, record);
    return true;
}

static struct stack_record unwind_goroutine(void *target, int32_t pid,
                                            const struct registers *registers)
{
    return target_unwind_stopped(target, (struct thread_id){pid, pid}, registers);
}

void target_poll_goroutines(struct target *target, bool paused)
{
    go_locks_poll(
        &target->go_locks,
        &(struct go_locks_output){target->catalogue.writer, unwind_goroutine, place_lock, target},
        paused);
}
