#include "profile/names.h"

#include <string.h>

#include "profile/tables.h"

struct pending {
    uint64_t address;
    uint32_t object;
    uint32_t location;
};

struct pending_list {
    ARRAY_OF(struct pending);
};

static int compare_pending(const void *first, const void *second)
{
    const struct pending *a = first;
    const struct pending *b = second;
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
    struct profile_function function = {unknown ? unknown : symbol->function, symbol->scope, object,
                                        inlined};
    struct profile_frame frame = {tables_function(profile, function),
                                  symbol->file ? tables_file(profile, symbol->file) : NO_ID,
                                  symbol->line};
    array_push(&profile->frames, frame);
    free(unknown);
}

static void name_location(struct profile *profile, struct profile_location *location,
                          struct binary *binary)
{
    struct symbol_frame recorded = {.function = location->name};
    const struct symbol_frame *symbols = &recorded;
    size_t count =
        binary && !location->name ? binary_lookup(binary, location->address, &symbols) : 1;
    location->first_frame = (uint32_t)profile->frames.count;
    location->frame_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        add_frame(profile, location->object, &symbols[i], i + 1 < count);
}

static struct binary *binary_of(struct profile *profile, uint32_t id, struct progress *progress)
{
    struct profile_object *object = &profile->objects.items[id];
    if (!object->binary &&
        (object->record.kind == OBJECT_ELF || object->record.kind == OBJECT_ELF_OFFSETS))
        object->binary = symbolizer_open(profile->symbolizer, &object->record, progress);
    return object->binary;
}

static void add_pending(const struct profile *profile, size_t id, struct pending_list *pending)
{
    const struct profile_location *location = &profile->locations.items[id];
    array_push(pending, (struct pending){location->address, location->object, (uint32_t)id});
}

bool names_resolve(struct profile *profile, struct progress *progress)
{
    size_t *named = &profile->loader->named_locations;
    struct pending_list pending = {0};
    for (const struct binary *improved; (improved = symbolizer_poll(profile->symbolizer));) {
        for (size_t id = 0; id < *named; id++)
            if (profile->objects.items[profile->locations.items[id].object].binary == improved)
                add_pending(profile, id, &pending);
        profile->symbol_generation++;
    }
    for (; *named < profile->locations.count; ++*named)
        add_pending(profile, *named, &pending);
    array_sort(&pending, compare_pending);

    bool going = true;
    for (size_t i = 0; i < pending.count; i++) {
        going = going && (i % 64 || progress_report(progress, "Reading symbols", i, pending.count));
        struct binary *binary =
            going ? binary_of(profile, pending.items[i].object, progress) : NULL;
        name_location(profile, &profile->locations.items[pending.items[i].location], binary);
    }
    array_free(&pending);
    return going;
}
