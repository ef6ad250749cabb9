#include "target/runtimes/python/line_table.h"

enum { NO_LINE_STEP = -128, INSTRUCTION_BYTES = 2 };
enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };

/* Pairs of steps, in bytes and in lines. In 3.9 a line begins after its pair's bytes. */
static uint32_t line_in_pairs(unsigned minor, struct cursor table, uint32_t line, int64_t offset)
{
    while (cursor_left(&table)) {
        offset -= cursor_u8(&table);
        int step = (int)(cursor_u8(&table) ^ 0x80) - 0x80;
        if (minor == 9 && offset < 0)
            break;
        bool lineless = minor == 10 && step == NO_LINE_STEP;
        line += lineless ? 0 : (uint32_t)step;
        if (offset < 0)
            return lineless ? 0 : line;
    }
    return line;
}

/* Six bits at a time, the lowest first, with the sign in the lowest of all. */
static uint32_t read_step(struct cursor *table)
{
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6) {
        byte = cursor_u8(table);
        value |= (byte & 0x3f) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has its top bit set. It holds the form and the length. */
static uint32_t line_in_entries(struct cursor table, uint32_t line, int64_t offset)
{
    while (cursor_left(&table)) {
        unsigned first = cursor_u8(&table), form = first >> 3 & 15;
        if (!(first & 0x80))
            continue;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_step(&table);
        else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_ONE_LINE;
        offset -= INSTRUCTION_BYTES * ((first & 7) + 1);
        if (offset < 0)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, int64_t offset)
{
    if (offset < 0)
        return first_line;
    return minor >= 11 ? line_in_entries(table, first_line, offset)
                       : line_in_pairs(minor, table, first_line, offset);
}
