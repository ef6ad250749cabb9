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
        symbol->defined_at};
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
            if (profile->objects.items[profile->locations.items[id].object].binary == improved)
                add_lookup(profile, id, lookups);
        profile->symbol_generation++;
    }
    for (; *named < profile->locations.count; ++*named)
        add_lookup(profile, *named, lookups);
    array_sort(lookups, compare_lookups);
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
    return finished;
}
