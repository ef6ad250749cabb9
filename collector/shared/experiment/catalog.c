#include "experiment/catalog.h"

const char *catalog_text(struct catalog *catalog, const char *text)
{
    return string_pool_keep(&catalog->strings, text ? text : "");
}

struct stream_header catalog_stream_header(struct catalog *catalog,
                                           const struct stream_header *header)
{
    struct stream_header kept = *header;
    kept.sampler = catalog_text(catalog, header->sampler);
    kept.host = catalog_text(catalog, header->host);
    kept.command = catalog_text(catalog, header->command);
    return kept;
}

/* Both hold the catalog's strings. A build id settles it: copies on two hosts differ in time. */
static bool same_object(const struct object_record *a, const struct object_record *b)
{
    return a->kind == b->kind && a->path == b->path && a->build_id == b->build_id &&
           a->name == b->name &&
           (*a->build_id || (a->size_bytes == b->size_bytes && a->modified_ns == b->modified_ns));
}

uint32_t catalog_object(struct catalog *catalog, const struct object_record *object)
{
    struct object_record kept = *object;
    kept.path = catalog_text(catalog, object->path);
    kept.build_id = catalog_text(catalog, object->build_id);
    kept.name = catalog_text(catalog, object->name);
    uint32_t hash = hash_pair(
        (uintptr_t)kept.path + (uintptr_t)kept.name,
        *kept.build_id ? (uintptr_t)kept.build_id
                       : hash_pair((uint64_t)kept.modified_ns, (uint64_t)kept.size_bytes));
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash);
         hash_index_next(&catalog->object_index, &probe, &id);)
        if (same_object(&catalog->objects.items[id], &kept))
            return id;
    id = (uint32_t)catalog->objects.count;
    array_push(&catalog->objects, kept);
    hash_index_add(&catalog->object_index, hash, id);
    return id;
}

uint32_t catalog_timer(struct catalog *catalog, const struct timer_record *timer)
{
    uint32_t name = string_pool_add(&catalog->strings, timer->name ? timer->name : "");
    uint64_t key = id_map_key(name, (uint32_t)timer->kind << 16 | timer->units);
    uint32_t id = id_map_get(&catalog->timer_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)catalog->timers.count;
        array_push(&catalog->timers, (struct timer_record){catalog->strings.strings.items[name],
                                                           timer->kind, timer->units});
        id_map_put(&catalog->timer_ids, key, id);
    }
    return id;
}

void catalog_free(struct catalog *catalog)
{
    array_free(&catalog->objects);
    array_free(&catalog->timers);
    hash_index_free(&catalog->object_index);
    id_map_free(&catalog->timer_ids);
    string_pool_free(&catalog->strings);
}
