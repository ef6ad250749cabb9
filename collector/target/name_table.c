#include "target/name_table.h"

#include "base/cursor.h"
#include "base/search.h"

enum { MAX_UNSORTED = 32, MAX_TEXT_BYTES = 256 << 20, MAX_KERNEL_FUNCTION_BYTES = 1 << 18 };

void name_table_free(struct name_table *table)
{
    array_free(&table->entries);
    buffer_free(&table->text);
    table->sorted_count = 0;
}

void name_table_add(struct name_table *table, uint64_t start, uint64_t size, const char *name,
                    size_t name_bytes)
{
    if (!size || size > UINT32_MAX || table->entries.count >= NAME_TABLE_MAX_NAMES ||
        table->text.count >= MAX_TEXT_BYTES)
        return;
    array_push(&table->entries,
               (struct name_entry){start, (uint32_t)size, (uint32_t)table->text.count});
    buffer_add(&table->text, name, strnlen(name, MIN(name_bytes, NAME_TABLE_MAX_NAME_BYTES)));
    buffer_add_byte(&table->text, 0);
}

static int compare_starts(const void *left, const void *right)
{
    const struct name_entry *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start)
                                : COMPARE(a->text_offset, b->text_offset);
}

static int compare_ages(const void *left, const void *right)
{
    const struct name_entry *a = left, *b = right;
    return COMPARE(a->text_offset, b->text_offset);
}

static void drop_dead_text(struct name_table *table)
{
    struct buffer text = {0};
    array_sort(&table->entries, compare_ages);
    array_each (entry, &table->entries) {
        const char *name = table->text.items + entry->text_offset;
        entry->text_offset = (uint32_t)text.count;
        buffer_add(&text, name, strlen(name) + 1);
    }
    array_sort(&table->entries, compare_starts);
    buffer_free(&table->text);
    table->text = text;
}

void name_table_settle(struct name_table *table)
{
    size_t total = table->entries.count, old_end = table->sorted_count;
    if (total - old_end <= MAX_UNSORTED)
        return;
    struct name_entry *all = table->entries.items;
    qsort(all + old_end, total - old_end, sizeof *all, compare_starts);
    struct name_entry *merged = memory_resize(NULL, total, sizeof *merged);
    size_t count = 0;
    for (size_t old = 0, fresh = old_end; old < old_end || fresh < total;) {
        bool take_old = fresh == total || (old < old_end && all[old].start <= all[fresh].start);
        struct name_entry next = all[take_old ? old++ : fresh++];
        if (count == 0 || next.start - merged[count - 1].start >= merged[count - 1].size)
            merged[count++] = next;
        else if (next.text_offset > merged[count - 1].text_offset)
            merged[count - 1] = next;
    }
    free(all);
    table->entries.items = merged;
    table->entries.capacity = total;
    table->entries.count = table->sorted_count = count;
    /* By now most of the text must belong to names that are gone. */
    if (table->text.count > (count + 1024) * 256)
        drop_dead_text(table);
}

static const struct name_entry *find_entry(const struct name_table *table, uint64_t address)
{
    const struct name_entry *entries = table->entries.items;
    for (size_t i = table->entries.count; i > table->sorted_count; i--)
        if (address - entries[i - 1].start < entries[i - 1].size)
            return &entries[i - 1];
    size_t low = search_first(i, table->sorted_count, entries[i].start > address);
    return low && address - entries[low - 1].start < entries[low - 1].size ? &entries[low - 1]
                                                                           : NULL;
}

const char *name_table_find(const struct name_table *table, uint64_t address, uint64_t *start)
{
    const struct name_entry *entry = find_entry(table, address);
    if (!entry)
        return NULL;
    *start = entry->start;
    return table->text.items + entry->text_offset;
}

/* The next line without its newline; it fails if the text has no whole line left. */
static struct cursor take_line(struct cursor *text)
{
    const uint8_t *end = memchr(text->next, '\n', cursor_left(text));
    if (!end)
        return (struct cursor){text->next, text->next, true};
    struct cursor line = cursor_slice(text, (size_t)(end - text->next));
    cursor_u8(text);
    return line;
}

/* A hexadecimal number, with or without 0x, and the space after it. */
static uint64_t take_hex(struct cursor *line)
{
    uint64_t value = 0;
    for (unsigned count = 0, byte; (byte = cursor_u8(line)) != ' '; count++) {
        unsigned letter = (byte | 0x20) - 'a';
        if (byte - '0' < 10 || letter < 6) {
            value = value << 4 | (letter < 6 ? letter + 10 : byte - '0');
        } else if (byte != 'x' || count != 1 || value) {
            cursor_fail(line);
            break;
        }
    }
    return value;
}

size_t name_table_add_perf_map(struct name_table *table, const char *text, size_t length)
{
    struct cursor rest = cursor_over(text, length);
    for (struct cursor line = take_line(&rest); !line.failed; line = take_line(&rest)) {
        uint64_t start = take_hex(&line);
        uint64_t size = take_hex(&line);
        if (cursor_left(&line))
            name_table_add(table, start, size, (const char *)line.next, cursor_left(&line));
    }
    return length - cursor_left(&rest);
}

void name_table_add_kallsyms(struct name_table *table, const char *text, size_t length)
{
    static const char padding_prefix[] = "__pfx_";
    struct cursor rest = cursor_over(text, length);
    for (struct cursor line = take_line(&rest); !line.failed; line = take_line(&rest)) {
        uint64_t start = take_hex(&line);
        unsigned type = cursor_u16(&line) & 0xdf;
        const char *name = (const char *)line.next;
        const char *module = memchr(name, '\t', cursor_left(&line));
        size_t name_bytes = module ? (size_t)(module - name) : cursor_left(&line);
        bool is_padding = name_bytes >= sizeof padding_prefix &&
                          memcmp(name, padding_prefix, sizeof padding_prefix - 1) == 0;
        /* Without the right to see them, all addresses read as zero. */
        if (start && name_bytes && (type == 'T' || type == 'W') && !is_padding)
            name_table_add(table, start, MAX_KERNEL_FUNCTION_BYTES, name, name_bytes);
    }
    /* No sizes are given: each function reaches to the next. */
    array_sort(&table->entries, compare_starts);
    for (size_t i = 1; i < table->entries.count; i++) {
        struct name_entry *entry = &table->entries.items[i - 1];
        entry->size = (uint32_t)MIN(entry->size, entry[1].start - entry->start);
    }
    table->sorted_count = table->entries.count;
}
