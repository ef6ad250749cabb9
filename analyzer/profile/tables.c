#include "profile/tables.h"

#include <assert.h>
#include <string.h>

#include "profile/processes.h"

void tables_begin(struct profile *profile)
{
    static const char *const root_names[ROOT_COUNT] = {[ROOT_TRUNCATED] = "[truncated]",
                                                       [ROOT_KERNEL] = "[kernel]",
                                                       [ROOT_UNSAMPLED] = "[unsampled]"};
    tables_object(profile, &(struct object_record){.kind = OBJECT_NAMED});
    array_push(&profile->stacks, (struct profile_stack){STACK_EMPTY, NO_ID});
    for (unsigned root = ROOT_TRUNCATED; root < ROOT_COUNT; root++) {
        uint32_t location =
            tables_location(profile, (struct frame_record){OBJECT_ID_NONE, root, root_names[root]});
        array_push(&profile->stacks, (struct profile_stack){STACK_EMPTY, location});
    }
    array_resize(&profile->loader->stack_depths, ROOT_COUNT);
    array_resize(&profile->stack_marks, ROOT_COUNT);
    profile->stack_marks.items[STACK_TRUNCATED] = MARK_TRUNCATED;
    profile->stack_marks.items[STACK_KERNEL] = MARK_KERNEL;
    array_push(&profile->metrics, (struct profile_metric){{"cpu", "nanoseconds"}});
    array_push(&profile->metrics, (struct profile_metric){{"wall", "nanoseconds"}});
}

void tables_free(struct profile *profile)
{
    struct profile_loader *loader = profile->loader;
    array_each (thread, &profile->threads)
        array_free(&thread->spans);
    array_each (timer, &profile->timers) {
        array_free(&timer->events);
        array_free(&timer->wide_events);
        array_free(&timer->stretches);
    }
    array_free(&profile->objects);
    array_free(&profile->files);
    array_free(&profile->functions);
    array_free(&profile->frames);
    array_free(&profile->locations);
    array_free(&profile->stacks);
    array_free(&profile->stack_marks);
    array_free(&profile->weights);
    array_free(&profile->metrics);
    array_free(&profile->threads);
    processes_free(profile);
    array_free(&profile->timers);
    array_free(&loader->stack_depths);
    array_free(&loader->mpi_locations);
    hash_index_free(&loader->location_index);
    hash_index_free(&loader->stack_index);
    hash_index_free(&loader->weight_index);
    hash_index_free(&loader->thread_index);
    hash_index_free(&loader->function_index);
    id_map_free(&loader->variant_ids);
    string_pool_free(&loader->file_names);
    string_pool_free(&loader->metric_names);
    id_map_free(&loader->estimated_stacks);
    catalog_free(&loader->catalog);
}

/* Equal text gets equal addresses, so that keys compare as pointers. */
static const char *keep(struct profile *profile, const char *text)
{
    return text ? catalog_text(&profile->loader->catalog, text) : NULL;
}

uint32_t tables_object(struct profile *profile, const struct object_record *record)
{
    struct catalog *catalog = &profile->loader->catalog;
    uint32_t id = catalog_object(catalog, record);
    if (id == profile->objects.count) {
        struct object_record kept = catalog->objects.items[id];
        array_push(&profile->objects, (struct profile_object){kept, object_record_name(&kept)});
    }
    return id;
}

uint32_t tables_location(struct profile *profile, struct frame_record frame)
{
    struct hash_index *index = &profile->loader->location_index;
    const char *name = keep(profile, frame.name), *file = keep(profile, frame.file);
    uint32_t hash = hash_pair(frame.address + (uintptr_t)file,
                              (uintptr_t)name + id_map_key(frame.line, frame.object));
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash); hash_index_next(index, &probe, &id);) {
        const struct profile_location *known = &profile->locations.items[id];
        if (known->address == frame.address && known->object == frame.object &&
            known->name == name && known->file == file && known->line == frame.line)
            return id;
    }
    id = (uint32_t)profile->locations.count;
    array_push(&profile->locations,
               (struct profile_location){frame.address, name, frame.object, .line = frame.line,
                                         .file = file, .recorded = id});
    hash_index_add(index, hash, id);
    return id;
}

uint32_t tables_stack(struct profile *profile, uint32_t parent, uint32_t location)
{
    struct profile_loader *loader = profile->loader;
    uint32_t id = tables_find_stack(profile, parent, location);
    if (id != NO_ID)
        return id;
    if (loader->stack_depths.items[parent] == RECORD_MAX_DEPTH)
        return tables_stack(profile, STACK_TRUNCATED, location);

    id = (uint32_t)profile->stacks.count;
    /* Folds rely on a parent coming before its children. */
    assert(parent < id && location < profile->locations.count);
    assert(profile->stack_marks.count == id && loader->stack_depths.count == id);
    if (id != parent + 1)
        hash_index_add(&loader->stack_index, hash_pair(parent, location), id);
    bool in_kernel =
        profile->objects.items[profile->locations.items[location].object].record.kind ==
        OBJECT_KERNEL;
    array_push(&profile->stacks, (struct profile_stack){parent, location});
    array_push(&profile->stack_marks,
               (uint8_t)((profile->stack_marks.items[parent] & MARK_TRUNCATED) |
                         (in_kernel ? MARK_KERNEL : 0)));
    array_push(&loader->stack_depths, (uint16_t)(loader->stack_depths.items[parent] + 1));
    return id;
}

uint32_t tables_estimated_stack(struct profile *profile, uint32_t stack)
{
    struct profile_loader *loader = profile->loader;
    uint32_t id = stack < ROOT_COUNT ? stack : id_map_get(&loader->estimated_stacks, stack);
    if (id != NO_ID)
        return id;
    id = (uint32_t)profile->stacks.count;
    id_map_put(&loader->estimated_stacks, stack, id);
    array_push(&profile->stacks, profile->stacks.items[stack]);
    array_push(&profile->stack_marks,
               (uint8_t)(profile->stack_marks.items[stack] | MARK_ESTIMATED));
    array_push(&loader->stack_depths, loader->stack_depths.items[stack]);
    profile->has_estimates = true;
    return id;
}

enum metric tables_metric(struct profile *profile, const struct metric_record *record)
{
    enum metric id =
        METRIC_BUILTIN_COUNT + string_pool_add(&profile->loader->metric_names, record->name);
    if (id == profile->metrics.count)
        array_push(
            &profile->metrics,
            (struct profile_metric){{keep(profile, record->name), keep(profile, record->unit)},
                                    strcmp(record->unit, "nanoseconds") == 0 ? UNITS_NANOSECONDS
                                    : strcmp(record->unit, "bytes") == 0     ? UNITS_BYTES
                                                                             : UNITS_COUNT});
    return id;
}

uint32_t tables_weight(struct profile *profile, struct weight weight)
{
    struct hash_index *index = &profile->loader->weight_index;
    uint32_t hash = hash_pair(weight.count, (uint64_t)weight.value);
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash); hash_index_next(index, &probe, &id);)
        if (profile->weights.items[id].count == weight.count &&
            profile->weights.items[id].value == weight.value)
            return id;
    id = (uint32_t)profile->weights.count;
    array_push(&profile->weights, weight);
    hash_index_add(index, hash, id);
    return id;
}

uint32_t tables_thread(struct profile *profile, uint32_t stream, struct thread_id thread)
{
    struct hash_index *index = &profile->loader->thread_index;
    uint32_t process = processes_latest(profile, stream, thread.pid);
    uint32_t hash = hash_pair((uint32_t)thread.tid, process);
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash); hash_index_next(index, &probe, &id);) {
        const struct profile_thread *known = &profile->threads.items[id];
        if (known->id.tid == thread.tid && known->process == process)
            return id;
    }
    id = (uint32_t)profile->threads.count;
    array_push(&profile->threads,
               (struct profile_thread){.id = thread,
                                       .stream = stream,
                                       .process = process,
                                       .rank = profile->streams.items[stream].header.rank,
                                       .name = "",
                                       .master = NO_ID,
                                       .first_ns = INT64_MAX});
    if (thread.tid == thread.pid || profile->processes.items[process].thread == NO_ID)
        profile->processes.items[process].thread = id;
    hash_index_add(index, hash, id);
    return id;
}

void tables_name_thread(struct profile *profile, uint32_t id, const char *name)
{
    profile->threads.items[id].name = keep(profile, name);
}

void tables_add_programs(struct profile *profile)
{
    array_each (process, &profile->processes)
        process->program = tables_location(
            profile, (struct frame_record){OBJECT_ID_NONE, ROOT_COUNT,
                                           *process->name ? process->name : "unnamed process"});
}

uint32_t tables_timer(struct profile *profile, const struct timer_record *record)
{
    struct catalog *catalog = &profile->loader->catalog;
    uint32_t id = catalog_timer(catalog, record);
    if (id == profile->timers.count)
        array_push(&profile->timers, (struct profile_timer){catalog->timers.items[id]});
    return id;
}

uint32_t tables_function(struct profile *profile, struct profile_function function)
{
    struct hash_index *index = &profile->loader->function_index;
    function.name = keep(profile, function.name);
    function.scope = keep(profile, function.scope);
    uint32_t hash =
        hash_pair((uintptr_t)function.name, (uintptr_t)function.scope + function.object);
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash); hash_index_next(index, &probe, &id);) {
        struct profile_function *known = &profile->functions.items[id];
        if (known->name == function.name && known->scope == function.scope &&
            known->object == function.object) {
            known->inlined &= function.inlined;
            if (known->file == NO_ID) {
                known->file = function.file;
                known->line = function.line;
            }
            return id;
        }
    }
    id = (uint32_t)profile->functions.count;
    array_push(&profile->functions, function);
    hash_index_add(index, hash, id);
    return id;
}

uint32_t tables_file(struct profile *profile, const char *path)
{
    struct string_pool *names = &profile->loader->file_names;
    uint32_t id = string_pool_add(names, path);
    if (id == profile->files.count)
        array_push(&profile->files, names->strings.items[id]);
    return id;
}
