#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dwarf.h>

#include "base/buffer.h"
#include "symbols/dwarf/line_table.h"

enum { LINE_BASE = -5, LINE_RANGE = 14, FIRST_SPECIAL = 13, CODE_START = 0x1000 };

#define SET_ADDRESS(address) \
    0, 9, DW_LNE_set_address, (address)&0xff, (address) >> 8, 0, 0, 0, 0, 0, 0
#define STEP(bytes, lines) (FIRST_SPECIAL + (bytes)*LINE_RANGE + (lines)-LINE_BASE)
#define END_AFTER(bytes) DW_LNS_advance_pc, bytes, 0, 1, DW_LNE_end_sequence

/* A DWARF 4 table of the files a.c and lib/b.h. */
static struct buffer table_with(const uint8_t *program, size_t length)
{
    static const uint8_t settings[] = {1, 1, 1, (uint8_t)LINE_BASE, LINE_RANGE, FIRST_SPECIAL};
    static const uint8_t operand_counts[] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
    static const char lists[] = "lib\0\0a.c\0\0\0\0b.h\0\1\0\0";
    uint16_t version = 4;
    uint32_t header_bytes = sizeof settings + sizeof operand_counts + sizeof lists;
    uint32_t table_bytes = sizeof version + sizeof header_bytes + header_bytes + length;
    struct buffer bytes = {0};
    buffer_add(&bytes, &table_bytes, sizeof table_bytes);
    buffer_add(&bytes, &version, sizeof version);
    buffer_add(&bytes, &header_bytes, sizeof header_bytes);
    buffer_add(&bytes, settings, sizeof settings);
    buffer_add(&bytes, operand_counts, sizeof operand_counts);
    buffer_add(&bytes, lists, sizeof lists);
    buffer_add(&bytes, program, length);
    return bytes;
}

static void expect_line(const uint8_t *program, size_t length, uint64_t address, const char *file,
                        uint32_t line)
{
    struct buffer bytes = table_with(program, length);
    struct line_table table = {0};
    line_table_read_files(&table, &(struct line_sections){cursor_over(bytes.items, bytes.count)});
    line_table_read_rows(&table, CODE_START);
    const struct line_row *row = line_table_find(&table, address);
    assert_string_equal(row ? table.files.items[row->file].name : "", file);
    assert_int_equal(row ? row->line : 0, line);
    line_table_free(&table);
    buffer_free(&bytes);
}

static void a_row_lasts_until_the_next_address_and_the_last_at_one_wins(void **state)
{
    (void)state;
    const uint8_t program[] = {
        SET_ADDRESS(0x1000), STEP(0, 6), STEP(4, 1), DW_LNS_set_file, 2, STEP(0, -5), END_AFTER(8),
    };
    expect_line(program, sizeof program, 0x0fff, "", 0);
    expect_line(program, sizeof program, 0x1003, "a.c", 7);
    expect_line(program, sizeof program, 0x1004, "b.h", 3);
    expect_line(program, sizeof program, 0x100b, "b.h", 3);
    expect_line(program, sizeof program, 0x100c, "", 0);
}

static void discarded_code_that_reaches_into_the_text_is_ignored(void **state)
{
    (void)state;
    const uint8_t program[] = {
        SET_ADDRESS(0),      STEP(0, 1), SET_ADDRESS(0x2000), END_AFTER(1),
        SET_ADDRESS(0x1000), STEP(0, 4), END_AFTER(8),
    };
    expect_line(program, sizeof program, 0x1000, "a.c", 5);
    expect_line(program, sizeof program, 0x1800, "", 0);
}

static void a_cut_program_keeps_its_finished_sequences(void **state)
{
    (void)state;
    const uint8_t program[] = {
        SET_ADDRESS(0x1000), STEP(0, 1), END_AFTER(8), SET_ADDRESS(0x1100), STEP(0, 2), 0, 100,
    };
    expect_line(program, sizeof program, 0x1000, "a.c", 2);
    expect_line(program, sizeof program, 0x1100, "", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_lasts_until_the_next_address_and_the_last_at_one_wins),
        cmocka_unit_test(discarded_code_that_reaches_into_the_text_is_ignored),
        cmocka_unit_test(a_cut_program_keeps_its_finished_sequences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
