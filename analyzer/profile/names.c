#include "profile/names.h"

#include <string.h>

#include "profile/lookups.h"
#include "profile/recorded_names.h"
#include "profile/tables.h"

struct lookup_list {
    ARRAY_OF(struct lookup);
};

static int compare_lookups(const void *first, const void *second)
{
    const struct lookup *a = first;
    const struct lookup *b = second;
    return a->object != b->object ? COMPARE(a->object, b->object) : COMPARE(a->address, b->address);
}

static void add_frame(struct profile *profile, uint32_t object, const struct symbol_frame *symbol,
                      bool inlined)
{
    char *unknown = NULL;
    if (!symbol->function) {
        const char *name = profile->objects.items[object].name;
        size_t length = strlen(name);
        bool bracketed = length > 2 && name[0] == '[' && name[length - 1] == ']';
        unknown = memory_format("[unknown in %.*s]", (int)length - 2 * bracketed, name + bracketed);
    }
    struct profile_function function = {
        unknown ? unknown : symbol->function,
        symbol->scope,
        object,
        inlined,
        symbol->defined_in ? tables_file(profile, symbol->defined_in) : NO_ID,
        symbol->defined_at,
        symbol->shape,
        symbol->shared,
        symbol->function && strstr(symbol->function, OPENMP_REGION_MARK)};
    profile->loader->has_shared_code |= symbol->shared != NULL;
    struct profile_frame frame = {tables_function(profile, function),
                                  symbol->file ? tables_file(profile, symbol->file) : NO_ID,
                                  symbol->line};
    array_push(&profile->frames, frame);
    free(unknown);
}

static void name_locations(struct profile *profile, const struct lookup_batch *batch)
{
    size_t next = 0;
    struct buffer scratch = {0};
    for (const struct lookup *lookup = batch->lookups; lookup < batch->lookups + batch->count;
         lookup++) {
        struct profile_location *location = &profile->locations.items[lookup->location];
        location->first_frame = (uint32_t)profile->frames.count;
        location->frame_count = MAX(lookup->frame_count, 1);
        if (!lookup->frame_count) {
            struct symbol_frame recorded = recorded_name_of(location, &scratch);
            add_frame(profile, lookup->object, &recorded, false);
        }
        for (size_t i = 0; i < lookup->frame_count; i++)
            add_frame(profile, lookup->object, &batch->frames.items[next++],
                      i + 1 < lookup->frame_count);
    }
    buffer_free(&scratch);
}

static struct binary *binary_of(struct profile *profile, uint32_t id, struct progress *progress)
{
    struct profile_object *object = &profile->objects.items[id];
    if (!object->binary &&
        (object->record.kind == OBJECT_ELF || object->record.kind == OBJECT_ELF_OFFSETS))
        object->binary = symbolizer_open(profile->symbolizer, &object->record, progress);
    return object->binary;
}

static void add_lookup(const struct profile *profile, size_t id, struct lookup_list *lookups)
{
    const struct profile_location *location = &profile->locations.items[id];
    array_push(lookups, (struct lookup){location->address, location->object, (uint32_t)id});
}

static void list_lookups(struct profile *profile, struct lookup_list *lookups)
{
    size_t *named = &profile->loader->named_locations;
    for (const struct binary *improved; (improved = symbolizer_poll(profile->symbolizer));) {
        for (size_t id = 0; id < *named; id++)
            if (profile->objects.items[profile->locations.items[id].object].binary == improved &&
                profile->locations.items[id].recorded == id)
                add_lookup(profile, id, lookups);
        profile->symbol_generation++;
        profile->loader->settled_stacks = 0;
        id_map_clear(&profile->loader->variant_ids);
    }
    for (; *named < profile->locations.count; ++*named)
        add_lookup(profile, *named, lookups);
    array_sort(lookups, compare_lookups);
}

static bool is_in_shared_code(const struct profile *profile, uint32_t location)
{
    return profile->functions.items[profile_physical_function(profile, location)].shared;
}

/* The calls in shared code are described for one of its functions, whose lines it then has. */
static bool names_its_callees(const struct profile *profile, uint32_t id)
{
    const struct profile_location *location = &profile->locations.items[id];
    return location->recorded == id ? !is_in_shared_code(profile, id) : location->is_described;
}

/* The variant of a location in shared code for the function that `caller_id` calls, if it tells. */
static uint32_t called_variant(struct profile *profile, uint32_t id, uint32_t caller_id)
{
    struct profile_location variant = profile->locations.items[id];
    const struct profile_location *caller = &profile->locations.items[caller_id];
    struct binary *caller_binary = profile->objects.items[caller->object].binary;
    const struct symbol_frame *frames;
    size_t count = 0;
    if (caller_binary && names_its_callees(profile, caller_id))
        count =
            binary_lookup_called(profile->objects.items[variant.object].binary, variant.address,
                                 caller_binary, caller->address, &frames, &variant.is_described);
    if (!count)
        return id;
    variant.first_frame = (uint32_t)profile->frames.count;
    variant.frame_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        add_frame(profile, variant.object, &frames[i], i + 1 < count);
    struct id_map *variants = &profile->loader->variant_ids;
    uint64_t key = id_map_key(id, array_last(&profile->frames)->function);
    if (id_map_get(variants, key) != NO_ID) {
        profile->frames.count = variant.first_frame;
        return id_map_get(variants, key);
    }
    id = (uint32_t)profile->locations.count;
    array_push(&profile->locations, variant);
    id_map_put(variants, key, id);
    return id;
}

/* Names belong to locations, but the name of shared code depends on its caller. So each stack that
 * ends in it is moved to a variant of the location, with the same address and the right frames. */
static void settle_shared_code(struct profile *profile)
{
    struct profile_loader *loader = profile->loader;
    struct id_map settled = {0}; /* by location and caller */
    for (size_t id = MAX(loader->settled_stacks, ROOT_COUNT);
         loader->has_shared_code && id < profile->stacks.count; id++) {
        struct profile_stack *stack = &profile->stacks.items[id];
        stack->location = profile->locations.items[stack->location].recorded;
        if (stack->parent == STACK_EMPTY || !is_in_shared_code(profile, stack->location))
            continue;
        uint32_t caller = profile->stacks.items[stack->parent].location;
        uint64_t key = id_map_key(stack->location, caller);
        if (id_map_get(&settled, key) == NO_ID)
            id_map_put(&settled, key, called_variant(profile, stack->location, caller));
        stack->location = id_map_get(&settled, key);
    }
    id_map_free(&settled);
    loader->settled_stacks = profile->stacks.count;
    loader->named_locations = profile->locations.count;
}

bool names_resolve(struct profile *profile, struct progress *progress)
{
    struct lookup_list lookups = {0};
    list_lookups(profile, &lookups);
    ARRAY(struct lookup_batch) batches = {0};
    array_each (lookup, &lookups) {
        if (!batches.count || array_last(&batches)->lookups->object != lookup->object)
            array_push(&batches,
                       (struct lookup_batch){binary_of(profile, lookup->object, progress), lookup});
        array_last(&batches)->count++;
    }
    bool finished = lookups_run(batches.items, batches.count, progress);
    array_each (batch, &batches) {
        name_locations(profile, batch);
        array_free(&batch->frames);
    }
    array_free(&batches);
    array_free(&lookups);
    settle_shared_code(profile);
    return finished;
}
