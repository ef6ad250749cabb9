/* Distributions strip the runtimes, so a stack is read by its shape. A function outside the C
 * library that the runtime calls is a region or a task. A stack that ends in the runtime is
 * waiting, unless the call that it made says otherwise. */
#include "profile/openmp_stacks.h"

#include <string.h>

#include "profile/tables.h"

#define WORKER_NAME "[omp worker]"

bool openmp_stacks_is_runtime_object(const struct profile_object *object)
{
    return name_has_prefix(object->name,
                           ANY_OF("libgomp.", "libgomp-", "libomp.", "libomp-", "libiomp5"));
}

/* The names find a runtime that was linked statically. */
bool openmp_stacks_is_runtime(const struct profile *profile,
                              const struct profile_function *function)
{
    return openmp_stacks_is_runtime_object(&profile->objects.items[function->object]) ||
           (name_has_prefix(function->name, ANY_OF("GOMP_", "gomp_", "__kmp", WORKER_NAME)) &&
            !strstr(function->name, "@plt"));
}

uint32_t openmp_stacks_function(const struct profile *profile, uint32_t location)
{
    return location == NO_ID ? NO_ID : profile_physical_function(profile, location);
}

static struct profile_function *function_at(const struct openmp_stacks *stacks, size_t place)
{
    return &stacks->profile->functions
                .items[openmp_stacks_function(stacks->profile, stacks->path.items[place])];
}

static bool is_runtime_at(const struct openmp_stacks *stacks, size_t place)
{
    return place < stacks->path.count &&
           openmp_stacks_is_runtime(stacks->profile, function_at(stacks, place));
}

static bool is_libc_at(const struct openmp_stacks *stacks, size_t place)
{
    return loader_is_libc(stacks->profile->objects.items[function_at(stacks, place)->object].name);
}

/* Of the frame that the runtime calls. */
static bool is_region_at(const struct openmp_stacks *stacks, size_t place)
{
    const struct profile_function *function = function_at(stacks, place);
    const char *object = stacks->profile->objects.items[function->object].name;
    return strstr(function->name, OPENMP_REGION_MARK) ||
           (function->object != function_at(stacks, place - 1)->object && *object &&
            !is_libc_at(stacks, place) &&
            !name_has_prefix(object, ANY_OF("[kernel", "[vdso", "[openmp", "ld-", "libm.",
                                            "libgcc_s", "libhwloc")) &&
            stacks->profile->objects.items[function->object].record.kind != OBJECT_KERNEL);
}

/* The runtime's function that was called at that place, or "". After a tail call only the caller
 * still knows it. */
static const char *entry_at(const struct openmp_stacks *stacks, size_t place)
{
    const char *const *public = ANY_OF("GOMP_", "omp_", "__kmp");
    const char *name = function_at(stacks, place)->name;
    if (name_has_prefix(name, public))
        return name;
    const struct profile_location *caller =
        place ? &stacks->profile->locations.items[stacks->path.items[place - 1]] : NULL;
    struct binary *binary = caller ? stacks->profile->objects.items[caller->object].binary : NULL;
    name = binary ? binary_linked_callee(binary, caller->address) : NULL;
    return name && name_has_prefix(name, public) ? name : "";
}

static bool is_fork(const char *entry)
{
    return name_mentions(entry, ANY_OF("GOMP_parallel", "fork_call", "fork_teams"));
}

static bool waits_in(const char *entry)
{
    return !*entry || is_fork(entry) ||
           name_mentions(entry,
                         ANY_OF("barrier", "wait", "_end", "critical", "set_lock", "set_nest_lock",
                                "atomic_start", "ordered", "reduce", "copy"));
}

/* Whether the runtime's first frame is the start of one of its own threads. */
static bool starts_worker(const struct openmp_stacks *stacks, size_t first)
{
    const char *name = function_at(stacks, first)->name;
    if (name_has_prefix(name, ANY_OF("gomp_thread_start", "__kmp_launch_", WORKER_NAME)))
        return true;
    for (size_t i = 0; i < first; i++)
        if (!is_libc_at(stacks, i))
            return false;
    return first && !is_fork(name);
}

static uint32_t named_location(struct profile *profile, const char *name)
{
    uint32_t object = tables_object(profile, &(struct object_record){OBJECT_NAMED, "[openmp]", ""});
    return tables_location(profile, (struct frame_record){object, 0, name});
}

static uint32_t extend(struct openmp_stacks *stacks, uint32_t stack, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        stack = tables_stack(stacks->profile, stack, stacks->path.items[i]);
    return stack;
}

/* Fills in `body` and `region` from the frames that begin with the runtime's first. */
static void read_body(struct openmp_stacks *stacks, size_t first, struct openmp_stack *read)
{
    struct profile *profile = stacks->profile;
    bool native = profile->loader->options.native;
    size_t count = stacks->path.count;
    for (size_t entry = first, called, next; entry < count; entry = next) {
        for (called = entry; is_runtime_at(stacks, called);)
            called++;
        for (next = called; next < count && !is_runtime_at(stacks, next);)
            next++;
        if (called < count && is_region_at(stacks, called)) {
            /* One that has a symbol and is not named as a region is a region's tail call. */
            struct profile_function *function = function_at(stacks, called);
            function->is_region |=
                function->shape || !profile->objects.items[function->object].binary;
            read->region = read->region == NO_ID ? stacks->path.items[called] : read->region;
            read->body = extend(stacks, read->body, native ? entry : called, next);
        } else if (!native &&
                   ((read->of_worker && entry == first) || waits_in(entry_at(stacks, entry)))) {
            read->body =
                tables_stack(profile, read->body, named_location(profile, OPENMP_WAIT_NAME));
            return;
        } else {
            read->body = extend(stacks, read->body, entry, count);
            return;
        }
    }
}

static void remember(struct openmp_stacks *stacks, uint32_t stack, struct openmp_stack read)
{
    array_resize(&stacks->by_stack, stacks->profile->stacks.count);
    stacks->by_stack.items[stack] = read;
}

static uint32_t copy_onto(struct profile *profile, uint32_t base, uint32_t body)
{
    if (body == STACK_EMPTY)
        return base;
    struct profile_stack top = profile->stacks.items[body];
    return tables_stack(profile, copy_onto(profile, base, top.parent), top.location);
}

static void note_region(struct openmp_stacks *stacks, uint32_t launch, uint32_t region)
{
    uint32_t known = id_map_get(&stacks->regions, launch);
    if (known == NO_ID)
        id_map_put(&stacks->regions, launch, region);
    else if (known && openmp_stacks_function(stacks->profile, known) !=
                          openmp_stacks_function(stacks->profile, region))
        id_map_put(&stacks->regions, launch, 0);
}

uint32_t openmp_stacks_region_of(const struct openmp_stacks *stacks, uint32_t launch)
{
    uint32_t region = id_map_get(&stacks->regions, launch);
    return region ? region : NO_ID;
}

static struct openmp_stack read_path(struct openmp_stacks *stacks, uint32_t stack)
{
    struct profile *profile = stacks->profile;
    struct openmp_stack read = {.region = NO_ID, .shown = stack};
    size_t first = 0;
    while (first < stacks->path.count && !is_runtime_at(stacks, first))
        first++;
    if (first == stacks->path.count)
        return read;
    bool is_marked = strcmp(function_at(stacks, first)->name, WORKER_NAME) == 0;
    read.of_worker = starts_worker(stacks, first);
    if (read.of_worker && !is_marked && profile->loader->options.native)
        read.body = tables_stack(profile, STACK_EMPTY, named_location(profile, WORKER_NAME));
    read_body(stacks, first, &read);
    bool is_truncated = profile->stack_marks.items[stack] & MARK_TRUNCATED;
    uint32_t caller = read.of_worker && !is_marked
                          ? STACK_EMPTY
                          : extend(stacks, is_truncated ? STACK_TRUNCATED : STACK_EMPTY, 0, first);
    read.shown = copy_onto(profile, caller, read.body);
    const char *entry = entry_at(stacks, first);
    if (!is_truncated && (read.region != NO_ID || read.of_worker || !*entry || is_fork(entry)))
        read.launch = caller;
    if (read.launch && read.region != NO_ID && !read.of_worker)
        note_region(stacks, read.launch, read.region);
    return read;
}

struct openmp_stack openmp_stacks_read(struct openmp_stacks *stacks, uint32_t stack)
{
    const struct profile *profile = stacks->profile;
    if (stack < stacks->by_stack.count && stacks->by_stack.items[stack].shown)
        return stacks->by_stack.items[stack];
    size_t depth = profile->loader->stack_depths.items[stack];
    array_resize(&stacks->path, depth);
    for (uint32_t at = stack; depth; at = profile->stacks.items[at].parent)
        stacks->path.items[--depth] = profile->stacks.items[at].location;
    struct openmp_stack read = read_path(stacks, stack);
    remember(stacks, stack, read);
    remember(stacks, read.shown, read);
    return read;
}

/* The region's first instruction, whose line is the directive's. */
static uint32_t start_of_region(struct profile *profile, uint32_t location)
{
    struct profile_location inside = profile->locations.items[location];
    const struct profile_object *object = &profile->objects.items[inside.object];
    uint64_t address, start, end;
    if (!object->binary || !binary_virtual_address(object->binary, inside.address, &address) ||
        !binary_symbol_extent(object->binary, address, &start, &end))
        return location;
    return tables_location(
        profile, (struct frame_record){inside.object, inside.address - (address - start)});
}

/* The launch, with the frame of its region on top where `stack` has none: in a wait after the
 * region has returned, or in a function that the region jumped to as its last act. */
static uint32_t base_of(struct openmp_stacks *stacks, uint32_t launch, struct openmp_stack stack)
{
    struct profile *profile = stacks->profile;
    uint32_t region =
        stack.region == NO_ID ? openmp_stacks_region_of(stacks, launch) : stack.region;
    if (profile->loader->options.native)
        return launch;
    if (region != NO_ID &&
        profile->functions.items[openmp_stacks_function(profile, region)].is_region)
        return stack.region == NO_ID
                   ? tables_stack(profile, launch, start_of_region(profile, region))
                   : launch;
    struct profile_location call = *profile_stack_location(profile, launch);
    struct binary *binary = profile->objects.items[call.object].binary;
    uint64_t start;
    return binary && binary_launched_region(binary, call.address, &start)
               ? tables_stack(profile, launch,
                              tables_location(profile, (struct frame_record){call.object, start}))
               : launch;
}

uint32_t openmp_stacks_join(struct openmp_stacks *stacks, uint32_t launch,
                            struct openmp_stack stack)
{
    struct profile *profile = stacks->profile;
    uint32_t joined = id_map_get(&stacks->joined, id_map_key(launch, stack.body));
    if (joined != NO_ID)
        return joined;
    uint32_t base = base_of(stacks, launch, stack);
    stack.launch = launch;
    stack.shown = copy_onto(profile, base, stack.body);
    /* Master and workers share this stack from now on, so their threads must tell them apart. */
    stack.of_worker = false;
    remember(stacks, stack.shown, stack);
    /* A wait may yet learn its region. */
    if (stack.region != NO_ID || base != launch || id_map_get(&stacks->regions, launch) != NO_ID)
        id_map_put(&stacks->joined, id_map_key(launch, stack.body), stack.shown);
    return stack.shown;
}

void openmp_stacks_free(struct openmp_stacks *stacks)
{
    array_free(&stacks->by_stack);
    array_free(&stacks->path);
    id_map_free(&stacks->joined);
    id_map_free(&stacks->regions);
}
