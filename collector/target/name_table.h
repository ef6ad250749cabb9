/* Names for stretches of code that no file describes. Of two that overlap, the later added holds.
 * A zeroed table is empty and ready. */
#pragma once

#include "base/buffer.h"

enum { NAME_TABLE_MAX_NAMES = 1 << 21, NAME_TABLE_MAX_NAME_BYTES = 1024 };

struct name_entry {
    uint64_t start;
    uint32_t size;
    uint32_t text_offset; /* so also the order of adding */
};

struct name_table {
    ARRAY(struct name_entry) entries;
    size_t sorted_count; /* these come first, and do not overlap */
    struct buffer text;
};

void name_table_free(struct name_table *table);
/* A full table ignores the name. */
void name_table_add(struct name_table *table, uint64_t start, uint64_t size, const char *name,
                    size_t name_bytes);
/* Call after a batch of additions, to keep look-ups fast and drop what was overwritten. */
void name_table_settle(struct name_table *table);
/* NULL if there is none. The name lasts until the table next changes. */
const char *name_table_find(const struct name_table *table, uint64_t address, uint64_t *start);

/* Adds the whole lines of a perf map ("START SIZE NAME"), and returns how many bytes those are. */
size_t name_table_add_perf_map(struct name_table *table, const char *text, size_t length);
/* Adds the functions in the text of /proc/kallsyms. */
void name_table_add_kallsyms(struct name_table *table, const char *text, size_t length);
