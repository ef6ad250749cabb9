/* Where Go's table is, and the code that it describes. The analyzer needs the same answers. */
#pragma once

#include "base/cursor.h"

#define GO_MAGIC_1_18 0xfffffff0U
#define GO_MAGIC_1_20 0xfffffff1U

enum { GO_TABLE_ALIGNMENT = 32, GO_MODULE_TEXT_WORD = 22 };

/* Before Go 1.26, a C linker making a position-independent program merges the table into
 * .data.rel.ro. Given bytes of that from an aligned address, this skips to the table's header. */
static inline bool go_layout_seek_table(struct cursor *bytes)
{
    for (; cursor_left(bytes) >= GO_TABLE_ALIGNMENT; cursor_bytes(bytes, GO_TABLE_ALIGNMENT)) {
        struct cursor header = *bytes;
        uint32_t magic = cursor_u32(&header), sizes = cursor_u32(&header);
        /* The upper bytes are the size of a pointer and the unit of an instruction's. */
        if ((magic == GO_MAGIC_1_18 || magic == GO_MAGIC_1_20) &&
            (sizes == 0x08010000 || sizes == 0x08040000 || sizes == 0x04010000))
            return true;
    }
    return false;
}

struct go_text_clues {
    unsigned word;
    uint64_t table_address;
    uint64_t code_bytes;  /* as the table counts them */
    struct cursor module; /* the section .go.module, which Go has had since 1.26 */
    uint64_t section_address, section_bytes; /* of .text, which may hold C's code too */
};

/* For a table whose header does not say. 0 if it cannot be known. */
static inline uint64_t go_layout_text_address(struct go_text_clues clues)
{
    enum { ALIGNMENT_BYTES = 64 };
    uint64_t described_table = cursor_unsigned(&clues.module, clues.word);
    cursor_bytes(&clues.module, (uint64_t)(GO_MODULE_TEXT_WORD - 1) * clues.word);
    uint64_t stated = cursor_unsigned(&clues.module, clues.word);
    if (clues.code_bytes > clues.section_bytes)
        return 0;
    uint64_t other_bytes = clues.section_bytes - clues.code_bytes;
    if (described_table == clues.table_address && stated - clues.section_address <= other_bytes)
        return stated;
    return other_bytes < ALIGNMENT_BYTES ? clues.section_address : 0;
}
