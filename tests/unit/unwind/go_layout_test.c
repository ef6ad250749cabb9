/* The layouts of Go toolchains newer than the one that the end-to-end tests build with. */
#include "elf/go_layout.h"
#include "unit/testing.h"

enum { TABLE = 0x500000, TEXT = 0x401000, GO_BYTES = 0x8000, C_BYTES = 0x1000 };

/* Where Go's code is taken to begin, given a module that names `table` and `text`. */
static uint64_t text_address(unsigned word, uint64_t table, uint64_t text, uint64_t section_bytes)
{
    uint64_t wide[23] = {[0] = table, [22] = text};
    uint32_t narrow[23] = {[0] = (uint32_t)table, [22] = (uint32_t)text};
    return go_layout_text_address((struct go_text_clues){
        .word = word,
        .table_address = TABLE,
        .code_bytes = GO_BYTES,
        .module = word == 8 ? cursor_over(wide, sizeof wide) : cursor_over(narrow, sizeof narrow),
        .section_address = TEXT,
        .section_bytes = section_bytes,
    });
}

TEST(the_module_places_go_code_among_that_of_c)
{
    for (unsigned word = 4; word <= 8; word += 4) {
        assert_int_equal(text_address(word, TABLE, TEXT + 0x200, GO_BYTES + C_BYTES), TEXT + 0x200);
        assert_int_equal(text_address(word, TABLE, TEXT + C_BYTES, GO_BYTES + C_BYTES),
                         TEXT + C_BYTES);
    }
}

TEST(a_module_that_does_not_fit_is_not_believed)
{
    assert_int_equal(text_address(8, TABLE + 8, TEXT, GO_BYTES + C_BYTES), 0);
    assert_int_equal(text_address(8, TABLE, TEXT - 1, GO_BYTES + C_BYTES), 0);
    assert_int_equal(text_address(8, TABLE, TEXT + C_BYTES + 1, GO_BYTES + C_BYTES), 0);
    assert_int_equal(text_address(8, TABLE, TEXT, GO_BYTES - 1), 0);
}

TEST(without_a_module_only_code_that_fills_its_section_is_placed)
{
    assert_int_equal(text_address(8, 0, 0, GO_BYTES + 17), TEXT);
    assert_int_equal(text_address(8, 0, 0, GO_BYTES + C_BYTES), 0);
}

TEST(a_merged_table_is_found_by_its_whole_aligned_header)
{
    uint32_t words[5][8] = {
        {0, 0, GO_MAGIC_1_20, 0x08010000},
        {GO_MAGIC_1_20, 0x08010001},
        {0xfffffffa, 0x08010000},
        {GO_MAGIC_1_20, 0x08010000},
    };
    struct cursor bytes = cursor_over(words, sizeof words);
    assert_true(go_layout_seek_table(&bytes));
    assert_int_equal(cursor_left(&bytes), 2 * sizeof words[0]);

    bytes = cursor_over(words, 3 * sizeof words[0] + 8);
    assert_false(go_layout_seek_table(&bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_module_places_go_code_among_that_of_c),
        cmocka_unit_test(a_module_that_does_not_fit_is_not_believed),
        cmocka_unit_test(without_a_module_only_code_that_fills_its_section_is_placed),
        cmocka_unit_test(a_merged_table_is_found_by_its_whole_aligned_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
