#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "views/cell_format.h"
#include "views/table_layout.h"
#include "views/text_fit.h"

enum { COUNT, NAME, OBJECT };

static struct table make_tree(void)
{
    static const struct column columns[] = {
        [COUNT] = {"count", "n", COLUMN_COUNT},
        [NAME] = {"name", "name", COLUMN_FUNCTION, COLUMN_INDENTED},
        [OBJECT] = {"object", "object", COLUMN_TEXT, COLUMN_OPTIONAL},
    };
    static const struct {
        const char *name;
        uint32_t depth;
        int64_t count; /* or 0 for null */
    } rows[] = {{"b", 0, 1}, {"b1", 1, 2}, {"b11", 2, 9}, {"b2", 1, 7},
                {"c", 0, 0}, {"a", 0, 5},  {"a1", 1, 3},  {"a2", 1, 3}};
    struct table table = {0};
    table_set_columns(&table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct row *row = table_add_row(&table, i);
        row->depth = rows[i].depth;
        row->cells[NAME] = cell_text(rows[i].name);
        row->cells[OBJECT] = cell_text("libsomething.so");
        if (rows[i].count)
            row->cells[COUNT] = cell_integer(rows[i].count);
    }
    return table;
}

static void sorting_keeps_rows_under_their_parents_and_nulls_last(void **state)
{
    (void)state;
    const struct {
        size_t column;
        bool reversed;
        const char *order;
    } cases[] = {
        {COUNT, false, "a a1 a2 b b2 b1 b11 c "},
        {COUNT, true, "b b1 b11 b2 a a1 a2 c "},
        {NAME, false, "a a1 a2 b b1 b11 b2 c "},
        {NAME, true, "c b b2 b1 b11 a a2 a1 "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct table table = make_tree();
        struct buffer order = {0};
        table_sort(&table, cases[i].column, cases[i].reversed);
        array_each (row, &table.rows)
            buffer_format(&order, "%s ", row->cells[NAME].text);
        assert_string_equal(buffer_text(&order), cases[i].order);
        buffer_free(&order);
        table_free(&table);
    }
}

static void a_limit_counts_only_rows_of_data(void **state)
{
    (void)state;
    struct table table = make_tree();
    table.rows.items[1].flags = ROW_FOR_PEOPLE;
    table_limit(&table, 2);
    assert_int_equal(table.rows.count, 3);
    assert_int_equal(table.rows_left_out, 5);
    table_free(&table);
}

static void a_layout_never_exceeds_its_width_and_drops_optional_columns_first(void **state)
{
    (void)state;
    struct table table = make_tree();
    size_t widths[3];
    for (size_t width = 1; width < 40; width++) {
        table_layout(&table, SIZE_MAX, width, widths);
        size_t line = 0;
        for (size_t i = 0; i < COUNT_OF(widths); i++)
            line += widths[i] ? widths[i] + TABLE_COLUMN_GAP : 0;
        assert_in_range(line, 1, width + TABLE_COLUMN_GAP);
        assert_true(widths[NAME] > 0);
    }
    assert_memory_equal(widths, ((size_t[]){1, 12, 15}), sizeof widths);
    table_layout(&table, SIZE_MAX, 16, widths);
    assert_memory_equal(widths, ((size_t[]){1, 12, 0}), sizeof widths);
    table_free(&table);
}

static void each_kind_of_cell_reads_as_people_expect(void **state)
{
    (void)state;
    const uint64_t counts[] = {0, 1, 50, 100};
    const char *const path[] = {"main", "Table<int>::grow(int)"};
    const struct {
        enum column_kind kind;
        struct cell cell;
        const char *text;
    } cases[] = {
        {COLUMN_COUNT, cell_integer(26380), "26,380"},
        {COLUMN_NUMBER, cell_integer(26380), "26380"},
        {COLUMN_ADDRESS, cell_integer(0x4011d6), "0x4011d6"},
        {COLUMN_CHANGE, cell_integer(12300000), "+12.3 ms"},
        {COLUMN_ERROR, cell_integer(1200), "+-1.20 us"},
        {COLUMN_TIME, cell_integer(150250000000), "02:30.250"},
        {COLUMN_SHARE, cell_share(412, 1000), "41.2%"},
        {COLUMN_SHARE, cell_share(0, 0), "0.0%"},
        {COLUMN_BAR, cell_real(-0.5), "#####"},
        {COLUMN_BAR, cell_real(7), "##########"},
        {COLUMN_VALUE, cell_in_units(cell_integer(1536), UNITS_BYTES), "1.50 KiB"},
        {COLUMN_VALUE, cell_in_units(cell_real(2.5), UNITS_WORDS), "2.5 words"},
        {COLUMN_VALUE, cell_in_units(cell_real(1), UNITS_WORDS), "1 word"},
        {COLUMN_HISTOGRAM, cell_counts(counts, COUNT_OF(counts)), " .=#"},
        {COLUMN_PATH, cell_names(path, COUNT_OF(path)), "main > Table::grow"},
        {COLUMN_CODE, cell_text("\tif\t(x)"), "    if  (x)"},
        {COLUMN_COUNT, cell_text(NULL), ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        cell_format(&out, &(struct column){.kind = cases[i].kind}, &cases[i].cell, TEXT_ANY_WIDTH);
        assert_string_equal(buffer_text(&out), cases[i].text);
        buffer_free(&out);
    }
}

static void a_depth_too_great_to_indent_is_written_as_a_number(void **state)
{
    (void)state;
    struct table table = make_tree();
    struct buffer out = {0};
    table.rows.items[0].depth = 41;
    cell_format_padded(&out, &table, &table.rows.items[0], NAME, 26);
    assert_string_equal(buffer_text(&out), "    41> b                 ");
    buffer_free(&out);
    table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_keeps_rows_under_their_parents_and_nulls_last),
        cmocka_unit_test(a_limit_counts_only_rows_of_data),
        cmocka_unit_test(a_layout_never_exceeds_its_width_and_drops_optional_columns_first),
        cmocka_unit_test(each_kind_of_cell_reads_as_people_expect),
        cmocka_unit_test(a_depth_too_great_to_indent_is_written_as_a_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
