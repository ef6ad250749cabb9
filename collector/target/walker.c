#include "target/walker.h"

#include "base/id_map.h"

enum { MAX_REGIONS = 32, MAX_MODULES = 512 };

struct module_copy {
    struct module module;
    struct walker *walker;
    struct mapping *mapping; /* through which this walk came to it */
};

struct region_copy {
    struct unwind_region region; /* first, so that a frame's region leads here */
    struct mapping *mapping;
};

struct walker {
    pthread_mutex_t *read_lock;
    struct unwinder *unwinder;
    ARRAY(struct module_copy *) modules;
    struct id_map module_places; /* by serial */

    const struct process *process;
    struct region_copy regions[MAX_REGIONS];
    size_t region_count;
    bool gave_up;
    struct unwind_frame frames[RECORD_MAX_DEPTH];
};

struct walker *walker_create(pthread_mutex_t *read_lock)
{
    struct walker *walker = memory_zeroed(1, sizeof *walker);
    walker->read_lock = read_lock;
    walker->unwinder = unwinder_create();
    return walker;
}

static void forget_modules(struct walker *walker)
{
    array_each (copy, &walker->modules) {
        module_forget(&(*copy)->module);
        free(*copy);
    }
    array_free(&walker->modules);
    id_map_free(&walker->module_places);
}

void walker_destroy(struct walker *walker)
{
    forget_modules(walker);
    unwinder_destroy(walker->unwinder);
    free(walker);
}

static size_t read_locked(void *context, uint64_t address, void *out, size_t length)
{
    const struct module_copy *copy = context;
    const struct process *process = copy->walker->process;
    struct mapping *mapping = copy->mapping;
    const struct module *original = mapping->region.module;
    pthread_mutex_lock(copy->walker->read_lock);
    if (mapping->image)
        mapping->image->user =
            (struct image_user){process->pid, process->ancestor_pid, &mapping->told};
    length = original->read(original->context, address, out, length);
    pthread_mutex_unlock(copy->walker->read_lock);
    return length;
}

static struct module *copy_module(struct walker *walker, struct mapping *mapping)
{
    const struct module *original = mapping->region.module;
    uint32_t place = id_map_get(&walker->module_places, original->serial);
    if (place == NO_ID) {
        struct module_copy *copy = memory_zeroed(1, sizeof *copy);
        *copy =
            (struct module_copy){{read_locked, copy, original->serial, original->layout}, walker};
        place = (uint32_t)walker->modules.count;
        id_map_put(&walker->module_places, original->serial, place);
        array_push(&walker->modules, copy);
    }
    walker->modules.items[place]->mapping = mapping;
    return &walker->modules.items[place]->module;
}

static const struct unwind_region *find_region(void *context, uint64_t address)
{
    struct walker *walker = context;
    for (size_t at = 0; at < walker->region_count; at++)
        if (address - walker->regions[at].region.start < walker->regions[at].region.length)
            return &walker->regions[at].region;
    struct mapping *mapping = process_find(walker->process, address);
    if (!mapping)
        return NULL;
    walker->gave_up |= (mapping->kind != MAPPING_IMAGE && mapping->kind != MAPPING_VDSO) ||
                       !mapping->region.module || walker->region_count == MAX_REGIONS;
    if (walker->gave_up)
        return NULL;
    struct region_copy *copy = &walker->regions[walker->region_count++];
    *copy = (struct region_copy){mapping->region, mapping};
    copy->region.module = copy_module(walker, mapping);
    return &copy->region;
}

static bool give_up(void *walker, uint64_t address, void *out, size_t length)
{
    (void)address, (void)out, (void)length;
    ((struct walker *)walker)->gave_up = true;
    return false;
}

const struct unwind_frame *walker_walk(struct walker *walker, const struct process *process,
                                       const struct target_capture *capture, uint32_t capacity,
                                       uint32_t *depth)
{
    if (walker->modules.count > MAX_MODULES)
        forget_modules(walker);
    walker->process = process;
    walker->region_count = 0;
    walker->gave_up = false;
    struct stack_copy stack = {capture->registers.values[REGISTER_SP], capture->stack,
                               capture->stack_bytes, give_up, walker};
    struct unwind_result result =
        unwinder_walk(walker->unwinder, (struct unwind_space){find_region, walker},
                      &capture->registers, &stack, walker->frames, capacity);
    if (result.end != UNWIND_ROOT || walker->gave_up)
        return NULL;
    for (struct unwind_frame *frame = walker->frames; frame < walker->frames + result.depth;
         frame++)
        frame->region = &((const struct region_copy *)frame->region)->mapping->region;
    *depth = result.depth;
    return walker->frames;
}
