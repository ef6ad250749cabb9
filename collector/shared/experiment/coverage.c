#include "experiment/coverage.h"

#include <string.h>
#include <unistd.h>

#include "base/quantity.h"
#include "experiment/layout.h"
#include "experiment/stream_reader.h"

/* A stream's blocks, and room to load one of them. */
struct opened_stream {
    struct stream_reader *reader;
    struct block_places places;
    struct block_codec codec;
    struct loaded_block block;
};

/* What cannot be read is the analyzer's to report. */
static struct opened_stream open_stream(const struct experiment *experiment, const char *name)
{
    struct opened_stream stream = {stream_reader_create(experiment, name)};
    stream_reader_find(stream.reader, &stream.places, &(struct error){0});
    return stream;
}

static const struct block_records *load(struct opened_stream *stream,
                                        const struct block_place *place)
{
    return stream_reader_load(stream->reader, place, &stream->codec, &stream->block) == BLOCK_LOADED
               ? &stream->block.records
               : NULL;
}

static void close_stream(struct opened_stream *stream)
{
    stream_reader_destroy(stream->reader);
    array_free(&stream->places);
    block_codec_free(&stream->codec);
    loaded_block_free(&stream->block);
}

/* Parts are numbered from 1. */
static bool lacks_parts(const struct experiment *experiment, const char *name)
{
    char *path = memory_format(LAYOUT_STREAMS "/%s", name);
    int fd = folder_open(experiment->folder_fd, path);
    struct folder_names files = {0};
    if (fd >= 0) {
        folder_list(fd, &files);
        close(fd);
    }
    unsigned long count = 0, last = 0;
    array_each (file, &files) {
        char *end;
        unsigned long number = strtoul(*file, &end, 10);
        if (strcmp(end, LAYOUT_PART_SUFFIX) == 0) {
            count++;
            last = MAX(last, number);
        }
    }
    folder_names_free(&files);
    free(path);
    return count < last;
}

static void add_gaps(const struct experiment *experiment, struct opened_stream *stream,
                     struct dropped_stretches *dropped)
{
    const struct block_records *first =
        stream->places.count ? load(stream, stream->places.items) : NULL;
    if (!first || !first->has_stream_header || !(first->stream_header.traits & STREAM_ROLLING))
        return;
    int64_t offset_ns = clock_anchor_distance_ns(&experiment->zero, &first->stream_header.zero);
    offset_ns = MAX(-QUANTITY_MAX_NS, MIN(offset_ns, QUANTITY_MAX_NS));
    uint32_t part = 0;
    int64_t covered_ns = 0;
    array_each (place, &stream->places) {
        int64_t first_ns = MIN(place->header.first_ns, QUANTITY_MAX_NS);
        if (place->part > part + 1 && first_ns > covered_ns)
            array_push(dropped,
                       (struct dropped_stretch){covered_ns + offset_ns, first_ns + offset_ns});
        part = place->part;
        covered_ns = MAX(covered_ns, MIN(place->header.last_ns, QUANTITY_MAX_NS));
    }
}

static int compare_starts(const void *first, const void *second)
{
    const struct dropped_stretch *a = first, *b = second;
    return COMPARE(a->start_ns, b->start_ns);
}

void coverage_find_dropped(const struct experiment *experiment, struct dropped_stretches *dropped)
{
    struct folder_names names = {0};
    stream_reader_list(experiment, &names);
    array_each (name, &names) {
        if (!lacks_parts(experiment, *name))
            continue;
        struct opened_stream stream = open_stream(experiment, *name);
        add_gaps(experiment, &stream, dropped);
        close_stream(&stream);
    }
    folder_names_free(&names);
    array_sort(dropped, compare_starts);
    size_t kept = 0;
    array_each (stretch, dropped) {
        if (kept && stretch->start_ns <= dropped->items[kept - 1].stop_ns)
            dropped->items[kept - 1].stop_ns =
                MAX(dropped->items[kept - 1].stop_ns, stretch->stop_ns);
        else
            dropped->items[kept++] = *stretch;
    }
    dropped->count = kept;
}

static void remove_lanes(const struct block_records *records, struct id_map *tasks)
{
    array_each (lane, &records->lanes) {
        uint32_t pid = (uint32_t)lane->thread.pid, tid = (uint32_t)lane->thread.tid;
        id_map_remove(tasks, id_map_key(pid, tid));
        id_map_remove(tasks, id_map_key(pid, 0));
        id_map_remove(tasks, id_map_key(0, tid));
    }
}

void coverage_remove_recorded(const struct experiment *experiment, struct id_map *tasks)
{
    struct folder_names names = {0};
    stream_reader_list(experiment, &names);
    for (size_t i = 0; i < names.count && tasks->entries.count; i++) {
        struct opened_stream stream = open_stream(experiment, names.items[i]);
        for (size_t j = 0; j < stream.places.count && tasks->entries.count; j++) {
            const struct block_records *records = load(&stream, &stream.places.items[j]);
            if (records)
                remove_lanes(records, tasks);
        }
        close_stream(&stream);
    }
    folder_names_free(&names);
}
