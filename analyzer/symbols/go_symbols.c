#include "symbols/go_symbols.h"

#define MAGIC_SINCE_1_18 0xfffffff0U
#define MAGIC_SINCE_1_20 0xfffffff1U

struct go_table {
    uint64_t function_count;
    uint64_t text_start;
    struct cursor names;
    struct cursor
        functions; /* pairs of offsets, into the text and into this; then the text's end */
};

/* The table may leave the start of the text to the loader. Where Go's code fills the whole
 * section, that is the section's start. */
static uint64_t inferred_text_start(const struct elf_file *file, const struct go_table *table)
{
    enum { ALIGNMENT_BYTES = 64 };
    const struct elf_section *text = elf_file_section(file, ".text");
    struct cursor last = section_from(table->functions, 8 * table->function_count);
    uint64_t size_bytes = cursor_u32(&last);
    return text && text->header.sh_size - size_bytes < ALIGNMENT_BYTES ? text->header.sh_addr : 0;
}

static bool read_table(const struct elf_file *file, struct go_table *table)
{
    struct elf_section *section = elf_file_section(file, ".gopclntab");
    struct cursor whole = elf_file_contents(
        file, section ? section : elf_file_section(file, ".data.rel.ro.gopclntab"));
    struct cursor header = whole;
    uint32_t magic = cursor_u32(&header);
    cursor_bytes(&header, 3);
    size_t word_bytes = cursor_u8(&header);
    table->function_count = cursor_unsigned(&header, word_bytes);
    cursor_bytes(&header, word_bytes); /* the number of files */
    table->text_start = cursor_unsigned(&header, word_bytes);
    table->names = section_from(whole, cursor_unsigned(&header, word_bytes));
    cursor_bytes(&header, 3 * word_bytes); /* where units, files and lines are */
    table->functions = section_from(whole, cursor_unsigned(&header, word_bytes));
    if (header.failed || (magic != MAGIC_SINCE_1_18 && magic != MAGIC_SINCE_1_20) ||
        table->function_count > cursor_left(&table->functions) / 8)
        return false;
    if (!table->text_start)
        table->text_start = inferred_text_start(file, table);
    return table->text_start;
}

bool go_symbols_present(const struct elf_file *file)
{
    struct go_table table;
    return read_table(file, &table);
}

void go_symbols_add(struct symbol_table *table, const struct elf_file *file)
{
    struct go_table go;
    if (!read_table(file, &go))
        return;
    struct cursor pairs = go.functions;
    uint64_t start = go.text_start + cursor_u32(&pairs);
    for (uint64_t i = 0; i < go.function_count; i++) {
        struct cursor function = section_from(go.functions, cursor_u32(&pairs));
        cursor_u32(&function); /* its start again */
        const char *name = section_string(go.names, cursor_u32(&function));
        uint64_t end = go.text_start + cursor_u32(&pairs);
        if (name && name[0] && !function.failed)
            array_push(&table->symbols, (struct symbol){start, end, name, .sized = true});
        start = end;
    }
}
