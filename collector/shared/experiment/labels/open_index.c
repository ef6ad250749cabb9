#include "experiment/labels/open_index.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define INDEX_FILE "labels.index"

/* The version seeds every check, so an index of another layout is simply built again. */
enum { INDEX_VERSION = 1, LEAST_CAPACITY = 128, MOST_PROBES = 512 };

struct index_header {
    uint64_t stamp;
    uint64_t capacity;
    uint64_t used;
    uint64_t check;
};

struct index_place {
    uint64_t hash; /* of the name and key; 0 while empty */
    int64_t start_ns;
    uint64_t check;
};

struct places {
    ARRAY_OF(struct index_place);
};

static uint64_t header_check(const struct index_header *header)
{
    return XXH64(header, offsetof(struct index_header, check), INDEX_VERSION);
}

static struct index_place place_for(uint64_t hash, int64_t start_ns)
{
    struct index_place place = {hash, start_ns};
    place.check = XXH64(&place, offsetof(struct index_place, check), INDEX_VERSION);
    return place;
}

static bool is_sound(const struct index_place *place)
{
    return place->check == place_for(place->hash, place->start_ns).check &&
           place->start_ns >= NOT_OPEN;
}

static uint64_t hash_for(const char *name, const char *key)
{
    uint64_t hash = XXH64(key, strlen(key), label_name_hash(name));
    return hash ? hash : 1;
}

static off_t offset_of(uint64_t position)
{
    return (off_t)(sizeof(struct index_header) + position * sizeof(struct index_place));
}

bool open_index_open(struct open_index *index, const struct journal_file *journal)
{
    struct index_header header = {0};
    index->fd = journal_file_open_inside(journal->experiment, INDEX_FILE, O_RDWR);
    bool current = index->fd >= 0 && pread(index->fd, &header, sizeof header, 0) == sizeof header &&
                   header.check == header_check(&header) && header.stamp == journal->stamp &&
                   header.capacity >= LEAST_CAPACITY &&
                   header.capacity <= LEAST_CAPACITY + (uint64_t)journal->size_bytes;
    index->capacity = header.capacity;
    index->used = header.used;
    if (!current)
        open_index_close(index);
    return current;
}

void open_index_close(struct open_index *index)
{
    if (index->fd >= 0)
        close(index->fd);
    index->fd = -1;
}

/* Leaves the table a quarter full, so that laying it out again is rare. */
static void lay_out(struct open_index *index, const struct places *starts)
{
    index->used = starts->count;
    index->capacity = LEAST_CAPACITY + 4 * starts->count;
    struct index_place *table = memory_zeroed(index->capacity, sizeof *table);
    struct index_place empty = place_for(0, NOT_OPEN);
    uint64_t filled = 0;
    do
        table[filled] = empty;
    while (++filled < index->capacity);
    array_each (start, starts) {
        uint64_t position = start->hash % index->capacity;
        while (table[position].hash)
            position = (position + 1) % index->capacity;
        table[position] = *start;
    }
    size_t bytes = index->capacity * sizeof *table;
    if (pwrite(index->fd, table, bytes, offset_of(0)) != (ssize_t)bytes)
        open_index_close(index);
    free(table);
}

void open_index_build(struct open_index *index, const struct journal_file *journal,
                      const struct label_model *model)
{
    if (unlinkat(journal->experiment->folder_fd, INDEX_FILE, 0) != 0 && errno != ENOENT)
        return;
    index->fd = journal_file_open_inside(journal->experiment, INDEX_FILE, O_RDWR | O_CREAT);
    if (index->fd < 0)
        return;
    struct places starts = {0};
    array_each (entry, &model->open_starts.entries) {
        const struct label_item *item = &model->items.items[entry->id];
        if (entry->key != id_map_key(item->slot, item->text) ||
            label_model_find_open(model, item->slot, item->text) != entry->id)
            continue;
        uint64_t hash =
            hash_for(label_model_name(model, item->slot), model->texts.strings.items[item->text]);
        array_push(&starts, place_for(hash, item->interval.start_ns));
    }
    lay_out(index, &starts);
    array_free(&starts);
}

/* Drops the places of stopped starts and makes room. */
static void lay_out_again(struct open_index *index)
{
    struct places table = {0};
    array_resize(&table, index->capacity);
    size_t bytes = table.count * sizeof *table.items;
    bool sound = pread(index->fd, table.items, bytes, offset_of(0)) == (ssize_t)bytes;
    size_t kept = 0;
    for (size_t i = 0; sound && i < table.count; i++) {
        sound = is_sound(&table.items[i]);
        if (table.items[i].start_ns != NOT_OPEN)
            table.items[kept++] = table.items[i];
    }
    table.count = kept;
    if (sound)
        lay_out(index, &table);
    else
        open_index_close(index);
    array_free(&table);
}

/* Finds the place of `hash`, or the empty one where it belongs. */
static bool find(struct open_index *index, uint64_t hash, uint64_t *position,
                 struct index_place *place)
{
    for (uint64_t probe = 0; index->fd >= 0 && probe < MOST_PROBES; probe++) {
        *position = (hash % index->capacity + probe) % index->capacity;
        if (pread(index->fd, place, sizeof *place, offset_of(*position)) != sizeof *place ||
            !is_sound(place))
            break;
        if (!place->hash || place->hash == hash)
            return true;
    }
    open_index_close(index);
    return false;
}

bool open_index_get(struct open_index *index, const char *name, const char *key, int64_t *start_ns)
{
    uint64_t position;
    struct index_place place;
    if (!find(index, hash_for(name, key), &position, &place))
        return false;
    *start_ns = place.start_ns;
    return true;
}

void open_index_put(struct open_index *index, const char *name, const char *key, int64_t start_ns)
{
    uint64_t hash = hash_for(name, key);
    uint64_t position;
    struct index_place place;
    if (!find(index, hash, &position, &place) || place.start_ns == start_ns)
        return;
    index->used += !place.hash;
    place = place_for(hash, start_ns);
    if (pwrite(index->fd, &place, sizeof place, offset_of(position)) != sizeof place)
        open_index_close(index);
    else if (index->used > index->capacity / 2)
        lay_out_again(index);
}

void open_index_stamp(const struct open_index *index, const struct journal_file *journal)
{
    struct index_header header = {journal->stamp, index->capacity, index->used};
    header.check = header_check(&header);
    /* If this fails, the old stamp stays and the next writer builds the index again. */
    if (index->fd >= 0)
        (void)!pwrite(index->fd, &header, sizeof header, 0);
}
