/* One table of .debug_line. The input serves as the sections of strings too. */
#include "fuzz/harness.h"
#include "symbols/dwarf/line_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    struct line_table table = {0};
    line_table_read_files(&table, &(struct line_sections){input, input, input, input});
    line_table_read_rows(&table, 1);
    array_each (file, &table.files) {
        harness_touch(file->name);
        harness_touch(file->folder);
    }
    array_each (row, &table.rows) {
        const struct line_row *found = line_table_find(&table, row->address);
        REQUIRE(!found || found->address <= row->address);
    }
    line_table_free(&table);
    return 0;
}
