#include "target/runtimes/python/code_cache.h"

#include <string.h>

#include "base/clock.h"
#include "proc/proc.h"

enum { HEADER_BYTES = 144, MAX_TEXT_CHARACTERS = 1024, MAX_LINE_TABLE_BYTES = 256 << 10 };
enum { MAX_NAMES = 1 << 16, MAX_KEPT_BYTES = 32 << 20, CHECKS_PER_AGE = 8 };
enum { TEXT_KIND_SHIFT = 2, TEXT_COMPACT = 0x20, TEXT_IS_ASCII = 0x40 };
#define MAX_UNCHECKED_NS NS_PER_SECOND

/* Takes bytes from the instant of the sample where it can, and otherwise from `late_tid` now. */
struct code_reader {
    const struct python_layout *layout;
    struct thread_memory *memory; /* or NULL */
    int32_t late_tid;             /* or 0 */
    bool was_late;
};

static struct cursor read_bytes(struct code_reader *reader, uint64_t address, void *scratch,
                                size_t length)
{
    if (reader->memory && thread_memory_peek(reader->memory, address, scratch, length))
        return cursor_over(scratch, length);
    reader->was_late = true;
    return cursor_over(scratch, reader->late_tid
                                    ? proc_read_memory(reader->late_tid, address, scratch, length)
                                    : 0);
}

static uint64_t field(struct cursor object, size_t offset, unsigned width)
{
    cursor_bytes(&object, offset);
    return cursor_unsigned(&object, width);
}

/* Where a living object has its count of references, a freed one has 0 or a pointer. */
static bool is_alive(struct cursor object, uint64_t type)
{
    uint64_t count = field(object, 0, 8);
    return count && (count >> 32 == 0 || count >> 48) &&
           field(object, OBJECT_TYPE_OFFSET, 8) == type;
}

static bool read_header(struct code_reader *reader, uint64_t address, struct code_header *header)
{
    const uint16_t *at = reader->layout->at;
    uint8_t scratch[HEADER_BYTES];
    struct cursor code = read_bytes(reader, address, scratch, sizeof scratch);
    *header =
        (struct code_header){field(code, at[CODE_NAME], 8), field(code, at[CODE_FILE], 8),
                             field(code, at[CODE_LINES], 8), field(code, at[CODE_FIRST_LINE], 4)};
    return is_alive(code, reader->layout->code_type) && header->name && header->file;
}

static bool same_header(struct code_header a, struct code_header b)
{
    return a.name == b.name && a.file == b.file && a.lines == b.lines &&
           a.first_line == b.first_line;
}

static void add_character(struct buffer *out, uint32_t character)
{
    /* Python holds a file name's undecodable bytes as these surrogates. */
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        buffer_add_byte(out, character & 0xff);
        return;
    }
    unsigned following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    buffer_add_byte(out, (0xff80 >> following | character >> 6 * following) & 0xff);
    while (following--)
        buffer_add_byte(out, 0x80 | (character >> 6 * following & 0x3f));
}

static bool read_text(struct code_reader *reader, uint64_t address, struct buffer *out)
{
    uint32_t scratch[MAX_TEXT_CHARACTERS];
    struct cursor text = read_bytes(reader, address, scratch, TEXT_STATE_OFFSET + 1);
    uint64_t state = field(text, TEXT_STATE_OFFSET, 1);
    size_t count = MIN(field(text, OBJECT_SIZE_OFFSET, 8), MAX_TEXT_CHARACTERS);
    unsigned width = state >> TEXT_KIND_SHIFT & 7;
    if (!is_alive(text, reader->layout->text_type) || !(state & TEXT_COMPACT) || !width ||
        width > sizeof *scratch)
        return false;
    text = read_bytes(reader,
                      address + reader->layout->at[state & TEXT_IS_ASCII ? TEXT_ASCII : TEXT_WIDE],
                      scratch, count * width);
    for (size_t i = 0; i < count; i++)
        add_character(out, (uint32_t)cursor_unsigned(&text, width));
    return !text.failed;
}

/* Leaves it empty if it cannot be read. */
static void read_line_table(struct code_reader *reader, uint64_t address, struct buffer *out)
{
    uint8_t scratch[BYTES_OFFSET];
    struct cursor bytes = read_bytes(reader, address, scratch, sizeof scratch);
    size_t length = MIN(field(bytes, OBJECT_SIZE_OFFSET, 8), MAX_LINE_TABLE_BYTES);
    if (!length || !is_alive(bytes, reader->layout->bytes_type))
        return;
    array_reserve(out, length);
    bytes = read_bytes(reader, address + BYTES_OFFSET, out->items, length);
    out->count = cursor_left(&bytes);
}

struct code_contents {
    struct buffer name, file, lines;
};

static bool read_contents(struct code_reader *reader, struct code_header header,
                          struct code_contents *contents)
{
    if (!read_text(reader, header.name, &contents->name) ||
        !read_text(reader, header.file, &contents->file))
        return false;
    read_line_table(reader, header.lines, &contents->lines);
    return true;
}

static void free_contents(struct code_contents *contents)
{
    buffer_free(&contents->name);
    buffer_free(&contents->file);
    buffer_free(&contents->lines);
}

void code_cache_prefetch(const struct python_layout *layout, struct thread_memory *memory,
                         const struct python_chain *chain)
{
    struct code_reader reader = {layout, memory};
    struct code_header header;
    struct code_contents contents = {0};
    /* The outermost body is the program itself. Any other takes its comprehensions with it. */
    for (size_t i = 0; i + 1 < chain->count; i++) {
        const struct python_frame *frame = &chain->items[i];
        bool transient = frame->is_body || (i == 0 && chain->count > 2 && frame[1].is_body);
        if ((i == 0 || transient) && read_header(&reader, frame->code, &header) && transient)
            read_contents(&reader, header, &contents);
    }
    free_contents(&contents);
}

void code_cache_clear(struct code_cache *cache)
{
    array_each (code, &cache->codes)
        buffer_free(&code->lines);
    array_free(&cache->codes);
    id_map_free(&cache->places);
    string_pool_free(&cache->names);
    cache->kept_bytes = 0;
}

void code_cache_trim(struct code_cache *cache)
{
    if (MAX(cache->codes.count, cache->names.strings.count) > MAX_NAMES ||
        cache->kept_bytes > MAX_KEPT_BYTES)
        code_cache_clear(cache);
}

static const char *keep(struct code_cache *cache, struct buffer *text)
{
    uint32_t id = string_pool_add(&cache->names, buffer_text(text));
    return cache->names.strings.items[id];
}

static bool read_code(struct code_cache *cache, struct code_reader *reader, uint64_t address,
                      struct python_code *code)
{
    struct code_contents contents = {0};
    struct code_reader late = {reader->layout, NULL, reader->late_tid};
    struct code_header after;
    bool sound = read_header(reader, address, &code->header) &&
                 read_contents(reader, code->header, &contents) &&
                 (!reader->was_late ||
                  (read_header(&late, address, &after) && same_header(after, code->header)));
    /* A trampoline has its name for a file. */
    if (sound && code->header.name != code->header.file) {
        code->name = keep(cache, &contents.name);
        code->file = keep(cache, &contents.file);
        code->lines = contents.lines;
        contents.lines = (struct buffer){0};
    }
    free_contents(&contents);
    return sound;
}

static bool process_lives(const struct python_layout *layout, int32_t tid)
{
    char byte;
    return tid && proc_read_memory(tid, layout->runtime, &byte, 1);
}

/* A new name can have the address of a freed one too, so the header alone may not tell. */
static bool is_replaced(struct code_reader *reader, uint64_t address,
                        const struct python_code *known)
{
    struct code_header header;
    if (!read_header(reader, address, &header))
        return false;
    struct buffer name = {0};
    bool replaced = !same_header(header, known->header) ||
                    (known->name && read_text(reader, header.name, &name) &&
                     strcmp(buffer_text(&name), known->name) != 0);
    buffer_free(&name);
    return replaced;
}

const struct python_code *code_cache_find(struct code_cache *cache,
                                          const struct python_layout *layout,
                                          struct thread_memory *memory, int32_t tid,
                                          uint64_t address)
{
    uint32_t place = id_map_get(&cache->places, address);
    struct python_code *known = place == NO_ID ? NULL : &cache->codes.items[place];
    /* Looking at what happens to have been fetched is free. */
    struct code_reader at_hand = {layout, memory->live_tid ? NULL : memory};
    if (known && is_replaced(&at_hand, address, known))
        known = NULL;
    int64_t now_ns = clock_monotonic_ns();
    if (known && now_ns - known->checked_ns <
                     MIN((known->checked_ns - known->found_ns) / CHECKS_PER_AGE, MAX_UNCHECKED_NS))
        return known;

    struct python_code code = {.found_ns = now_ns, .checked_ns = now_ns};
    /* It has been freed since the sample, or its process has ended. */
    if (!read_code(cache, &(struct code_reader){layout, memory, tid}, address, &code))
        return known && (known->checked_ns > known->found_ns || !process_lives(layout, tid)) ? known
                                                                                             : NULL;
    if (known && known->name == code.name && same_header(known->header, code.header))
        code.found_ns = known->found_ns;
    if (place == NO_ID) {
        place = (uint32_t)cache->codes.count;
        id_map_put(&cache->places, address, place);
        array_push(&cache->codes, (struct python_code){0});
    }
    known = &cache->codes.items[place];
    cache->kept_bytes += code.lines.count - known->lines.count;
    buffer_free(&known->lines);
    *known = code;
    return known;
}
