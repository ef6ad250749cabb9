#include "symbols/go_symbols.h"

#include "elf/go_layout.h"

struct go_table {
    uint64_t function_count;
    uint64_t text_start;
    struct cursor names;
    struct cursor
        functions; /* pairs of offsets, into the text and into this; then the text's end */
};

static uint64_t inferred_text_start(const struct elf_file *file, const struct go_table *table,
                                    uint64_t table_address, unsigned word_bytes)
{
    const struct elf_section *text = elf_file_section(file, ".text");
    struct cursor last = section_from(table->functions, 8 * table->function_count);
    if (!text)
        return 0;
    return go_layout_text_address((struct go_text_clues){
        .word = word_bytes,
        .table_address = table_address,
        .code_bytes = cursor_u32(&last),
        .module = elf_file_named_contents(file, ".go.module"),
        .section_address = text->header.sh_addr,
        .section_bytes = text->header.sh_size,
    });
}

static bool find_table(const struct elf_file *file, struct cursor *bytes, uint64_t *address)
{
    struct elf_section *section = elf_file_section(file, ".gopclntab");
    if (!section)
        section = elf_file_section(file, ".data.rel.ro.gopclntab");
    if (!section && elf_file_section(file, ".go.buildinfo"))
        section = elf_file_section(file, ".data.rel.ro");
    if (!section)
        return false;
    *bytes = elf_file_contents(file, section);
    uint64_t end_address = section->header.sh_addr + cursor_left(bytes);
    bool found = go_layout_seek_table(bytes);
    *address = end_address - cursor_left(bytes);
    return found;
}

static bool read_table(const struct elf_file *file, struct go_table *table)
{
    struct cursor whole;
    uint64_t address;
    if (!find_table(file, &whole, &address))
        return false;
    struct cursor header = whole;
    cursor_bytes(&header, 7); /* what marks it as a table */
    unsigned word_bytes = cursor_u8(&header);
    table->function_count = cursor_unsigned(&header, word_bytes);
    cursor_bytes(&header, word_bytes); /* the number of files */
    table->text_start = cursor_unsigned(&header, word_bytes);
    table->names = section_from(whole, cursor_unsigned(&header, word_bytes));
    cursor_bytes(&header, 3 * (uint64_t)word_bytes); /* where units, files and lines are */
    table->functions = section_from(whole, cursor_unsigned(&header, word_bytes));
    if (header.failed || table->function_count > cursor_left(&table->functions) / 8)
        return false;
    if (!table->text_start)
        table->text_start = inferred_text_start(file, table, address, word_bytes);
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
