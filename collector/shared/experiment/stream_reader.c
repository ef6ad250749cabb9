#include "experiment/stream_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "experiment/layout.h"

enum { SEARCH_BYTES = 4096 };

struct passed_part {
    uint32_t number;
    uint64_t bytes;
};

struct stream_reader {
    const struct experiment *experiment; /* NULL for a single file */
    char *folder;
    int fd;
    uint32_t open_part;

    /* Where the search stands. */
    uint32_t part;
    int64_t expected_offset;
    int64_t resume_offset; /* where to look from, should no block begin at the expected place */
    uint64_t earlier_bytes;
    ARRAY(struct passed_part) passed; /* those that were still there at the last look */
    uint64_t discarded_bytes;
};

void stream_reader_list(const struct experiment *experiment, struct folder_names *names)
{
    int fd = folder_open(experiment->folder_fd, LAYOUT_STREAMS);
    if (fd < 0)
        return;
    folder_list(fd, names);
    close(fd);
}

struct stream_reader *stream_reader_create_on_file(int fd)
{
    struct stream_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->fd = fd;
    return reader;
}

struct stream_reader *stream_reader_create(const struct experiment *experiment, const char *name)
{
    struct stream_reader *reader = stream_reader_create_on_file(-1);
    reader->experiment = experiment;
    reader->folder = memory_format(LAYOUT_STREAMS "/%s", name);
    return reader;
}

void stream_reader_destroy(struct stream_reader *reader)
{
    if (!reader)
        return;
    if (reader->fd >= 0)
        close(reader->fd);
    array_free(&reader->passed);
    free(reader->folder);
    free(reader);
}

void stream_reader_rest(struct stream_reader *reader)
{
    if (reader->experiment && reader->fd >= 0) {
        close(reader->fd);
        reader->fd = -1;
    }
}

bool stream_reader_is_recording(const struct stream_reader *reader)
{
    int fd = reader->experiment ? folder_open(reader->experiment->folder_fd, reader->folder) : -1;
    if (fd < 0)
        return false;
    bool recording = experiment_stream_status(fd).recording;
    close(fd);
    return recording;
}

static bool open_part(struct stream_reader *reader, uint32_t part)
{
    if (reader->fd >= 0 && reader->open_part == part)
        return true;
    stream_reader_rest(reader);
    char *path = memory_format("%s/" LAYOUT_PART_FORMAT, reader->folder, part);
    reader->fd = file_open_regular(reader->experiment->folder_fd, path);
    reader->open_part = part;
    free(path);
    return reader->fd >= 0;
}

static bool read_header(int fd, int64_t offset, struct block_header *header)
{
    char bytes[BLOCK_HEADER_BYTES];
    return pread(fd, bytes, sizeof bytes, offset) == sizeof bytes &&
           block_header_decode(bytes, header);
}

/* Moves `*offset` to the next intact header, or as far as there is surely none. */
static bool search_header(int fd, int64_t *offset, struct block_header *header)
{
    char bytes[SEARCH_BYTES];
    for (ssize_t got; (got = pread(fd, bytes, sizeof bytes, *offset)) >= BLOCK_HEADER_BYTES;) {
        const char *last = bytes + got - BLOCK_HEADER_BYTES;
        for (const char *at = bytes; (at = memchr(at, BLOCK_MAGIC[0], (size_t)(last + 1 - at)));
             at++) {
            if (block_header_decode(at, header)) {
                *offset += at - bytes;
                return true;
            }
        }
        *offset += last + 1 - bytes;
        /* A sparse file can be terabytes of nothing. */
        off_t data = lseek(fd, *offset, SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            break;
        *offset = MAX(*offset, data);
    }
    return false;
}

static bool find_in_part(struct stream_reader *reader, struct block_places *places,
                         struct error *error)
{
    struct stat status;
    if (fstat(reader->fd, &status) != 0)
        return error_system(error, errno, "cannot read the stream");
    while (reader->expected_offset != status.st_size) {
        struct block_place place = {.part = reader->part, .offset = reader->expected_offset};
        if (!read_header(reader->fd, place.offset, &place.header)) {
            if (!search_header(reader->fd, &reader->resume_offset, &place.header))
                break;
            place.offset = reader->resume_offset;
        }
        if (place.header.version > EXPERIMENT_VERSION)
            return error_set(error,
                             "its stream is in format version %d, and hotspan %s reads up to "
                             "version %d; use a newer hotspan",
                             place.header.version, HOTSPAN_VERSION, EXPERIMENT_VERSION);
        int64_t payload_offset = place.offset + BLOCK_HEADER_BYTES;
        int64_t end = payload_offset + place.header.stored_bytes;
        /* A block that overruns the file is still being written, unless another begins inside it.
         */
        if (end > status.st_size) {
            if (!search_header(reader->fd, &payload_offset, &place.header) || payload_offset >= end)
                break;
            reader->expected_offset = reader->resume_offset = payload_offset;
            continue;
        }
        array_push(places, place);
        reader->resume_offset = payload_offset;
        reader->expected_offset = end;
    }
    return true;
}

static bool find_in_named_part(struct stream_reader *reader, const char *name,
                               struct block_places *places, struct error *error)
{
    char *end;
    unsigned long part = strtoul(name, &end, 10);
    if (end == name || strcmp(end, LAYOUT_PART_SUFFIX) != 0 || part < reader->part ||
        part > UINT32_MAX)
        return true;
    if (part > reader->part) {
        array_push(&reader->passed,
                   (struct passed_part){reader->part, (uint64_t)reader->expected_offset});
        reader->earlier_bytes += (uint64_t)reader->expected_offset;
        reader->expected_offset = reader->resume_offset = 0;
        reader->part = (uint32_t)part;
    }
    if (open_part(reader, reader->part))
        return find_in_part(reader, places, error);
    return errno == ENOENT || error_system(error, errno, "cannot read %s/%s", reader->folder, name);
}

/* Both lists are in order of number. */
static void count_discarded(struct stream_reader *reader, const struct folder_names *names)
{
    size_t kept = 0, at = 0;
    array_each (part, &reader->passed) {
        while (at < names->count && strtoul(names->items[at], NULL, 10) < part->number)
            at++;
        if (at < names->count && strtoul(names->items[at], NULL, 10) == part->number)
            reader->passed.items[kept++] = *part;
        else
            reader->discarded_bytes += part->bytes;
    }
    reader->passed.count = kept;
}

bool stream_reader_find(struct stream_reader *reader, struct block_places *places,
                        struct error *error)
{
    if (!reader->experiment)
        return find_in_part(reader, places, error);
    int fd = folder_open(reader->experiment->folder_fd, reader->folder);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR ||
               error_system(error, errno, "cannot read %s", reader->folder);
    struct folder_names names = {0};
    bool found =
        folder_list(fd, &names) || error_system(error, errno, "cannot read %s", reader->folder);
    close(fd);
    array_each (name, &names)
        found = found && find_in_named_part(reader, *name, places, error);
    if (found)
        count_discarded(reader, &names);
    folder_names_free(&names);
    return found;
}

uint64_t stream_reader_bytes(const struct stream_reader *reader)
{
    return reader->earlier_bytes + (uint64_t)reader->expected_offset;
}

uint64_t stream_reader_discarded_bytes(const struct stream_reader *reader)
{
    return reader->discarded_bytes;
}

enum block_loading stream_reader_load(struct stream_reader *reader, const struct block_place *place,
                                      struct block_codec *codec, struct loaded_block *block)
{
    if (!open_part(reader, place->part))
        return errno == ENOENT ? BLOCK_DISCARDED : BLOCK_DAMAGED;
    const struct block_header *header = &place->header;
    array_reserve(&block->stored, (size_t)header->stored_bytes + 1);
    bool intact = pread(reader->fd, block->stored.items, header->stored_bytes,
                        place->offset + BLOCK_HEADER_BYTES) == header->stored_bytes &&
                  block_unpack(codec, header, block->stored.items, &block->payload) &&
                  block_decode(header, block->payload.items, block->payload.count, &block->records);
    return intact ? BLOCK_LOADED : BLOCK_DAMAGED;
}

void loaded_block_free(struct loaded_block *block)
{
    block_records_free(&block->records);
    buffer_free(&block->stored);
    buffer_free(&block->payload);
}
