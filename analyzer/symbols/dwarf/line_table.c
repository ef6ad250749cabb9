#include "symbols/dwarf/line_table.h"

#include <dwarf.h>

#include "base/search.h"
#include "symbols/dwarf/unit_header.h"
#include "symbols/elf_file.h"

struct header_reader {
    struct cursor bytes;
    const struct line_sections *sections;
    uint8_t offset_bytes;
    ARRAY(const char *) folders;
};

struct path_entry {
    const char *path;
    uint64_t folder;
};

static void read_field(struct header_reader *reader, uint64_t form, const char **text,
                       uint64_t *number)
{
    struct cursor *bytes = &reader->bytes;
    const struct line_sections *sections = reader->sections;
    switch (form) {
    case DW_FORM_string:
        *text = cursor_string(bytes);
        break;
    case DW_FORM_strp:
        *text = section_string(sections->strings, cursor_unsigned(bytes, reader->offset_bytes));
        break;
    case DW_FORM_line_strp:
        *text =
            section_string(sections->line_strings, cursor_unsigned(bytes, reader->offset_bytes));
        break;
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        *text =
            section_string(sections->shared_strings, cursor_unsigned(bytes, reader->offset_bytes));
        break;
    case DW_FORM_udata:
        *number = cursor_varint(bytes);
        break;
    case DW_FORM_data1:
        *number = cursor_u8(bytes);
        break;
    case DW_FORM_data2:
        *number = cursor_u16(bytes);
        break;
    case DW_FORM_data4:
        *number = cursor_u32(bytes);
        break;
    case DW_FORM_data8:
        *number = cursor_u64(bytes);
        break;
    case DW_FORM_data16:
        cursor_bytes(bytes, 16);
        break;
    case DW_FORM_block:
        cursor_bytes(bytes, cursor_varint(bytes));
        break;
    default:
        cursor_fail(bytes);
    }
}

/* The pairs of content and form that describe each entry of a DWARF 5 list. */
static struct cursor read_layout(struct cursor *bytes)
{
    unsigned count = cursor_u8(bytes);
    const uint8_t *start = bytes->next;
    for (unsigned i = 0; i < 2 * count; i++)
        cursor_varint(bytes);
    return cursor_over(start, (size_t)(bytes->next - start));
}

static bool read_entry(struct header_reader *reader, struct cursor layout, struct path_entry *entry)
{
    *entry = (struct path_entry){0};
    if (!cursor_left(&layout))
        cursor_fail(&reader->bytes);
    while (cursor_left(&layout)) {
        uint64_t content = cursor_varint(&layout), number = 0;
        const char *text = NULL;
        read_field(reader, cursor_varint(&layout), &text, &number);
        if (content == DW_LNCT_path)
            entry->path = text;
        else if (content == DW_LNCT_directory_index)
            entry->folder = number;
    }
    return !reader->bytes.failed;
}

static void add_file(struct line_table *table, const struct header_reader *reader,
                     struct path_entry entry)
{
    bool known = entry.folder < reader->folders.count;
    array_push(&table->files, (struct line_file){
                                  .name = entry.path,
                                  .folder = known ? reader->folders.items[entry.folder] : NULL,
                                  .in_build_folder = entry.folder == 0,
                              });
}

static void read_described_lists(struct line_table *table, struct header_reader *reader)
{
    struct path_entry entry;
    struct cursor layout = read_layout(&reader->bytes);
    for (uint64_t left = cursor_varint(&reader->bytes); left && read_entry(reader, layout, &entry);
         left--)
        array_push(&reader->folders, entry.path);
    layout = read_layout(&reader->bytes);
    for (uint64_t left = cursor_varint(&reader->bytes); left && read_entry(reader, layout, &entry);
         left--)
        add_file(table, reader, entry);
}

/* Before DWARF 5, both lists count from 1. */
static void read_plain_lists(struct line_table *table, struct header_reader *reader)
{
    array_push(&reader->folders, NULL);
    for (const char *folder; *(folder = cursor_string(&reader->bytes));)
        array_push(&reader->folders, folder);
    add_file(table, reader, (struct path_entry){0});
    for (const char *name; *(name = cursor_string(&reader->bytes));) {
        add_file(table, reader, (struct path_entry){name, cursor_varint(&reader->bytes)});
        cursor_varint(&reader->bytes); /* its time */
        cursor_varint(&reader->bytes); /* its size */
    }
}

void line_table_read_files(struct line_table *table, const struct line_sections *sections)
{
    struct header_reader reader = {.sections = sections};
    struct cursor rest = sections->table;
    struct cursor body = dwarf_contribution(&rest, &reader.offset_bytes);
    unsigned version = cursor_u16(&body);
    if (version >= 5)
        cursor_bytes(&body, 2); /* the sizes of addresses and segments */
    reader.bytes = cursor_slice(&body, cursor_unsigned(&body, reader.offset_bytes));

    struct line_program program = {.code = body, .address_step = cursor_u8(&reader.bytes)};
    cursor_bytes(&reader.bytes, version >= 4 ? 2 : 1); /* operations per word; default is_stmt */
    program.line_base = (int8_t)cursor_u8(&reader.bytes);
    program.line_range = cursor_u8(&reader.bytes);
    program.first_special = cursor_u8(&reader.bytes);
    program.operand_counts = cursor_bytes(&reader.bytes, (uint64_t)program.first_special - 1);
    if (version < 2 || version > 5 || reader.bytes.failed || !program.line_range)
        return;
    table->program = program;
    if (version >= 5)
        read_described_lists(table, &reader);
    else
        read_plain_lists(table, &reader);
    array_free(&reader.folders);
}

struct line_machine {
    struct line_table *table;
    struct cursor code;
    struct line_row row;
    size_t first_row; /* of the sequence under way */
    uint64_t code_start;
};

static const struct line_row FIRST_ROW = {.file = 1, .line = 1};

static void add_row(struct line_machine *machine)
{
    struct line_table *table = machine->table;
    if (table->rows.count > machine->first_row) {
        const struct line_row *last = array_last(&table->rows);
        if (last->line == machine->row.line && last->file == machine->row.file)
            return;
        /* Of several rows at one address, only the last covers any code. */
        if (last->address == machine->row.address)
            table->rows.count--;
    }
    array_push(&table->rows, machine->row);
}

static void end_sequence(struct line_machine *machine)
{
    struct line_table *table = machine->table;
    struct line_sequence sequence = {machine->first_row, table->rows.count - machine->first_row};
    uint64_t start = sequence.row_count ? table->rows.items[sequence.first_row].address : 0;
    if (sequence.row_count && start >= machine->code_start) {
        range_map_add(&table->ranges, start, machine->row.address,
                      (uint32_t)table->sequences.count);
        array_push(&table->sequences, sequence);
        machine->first_row = table->rows.count;
    }
    table->rows.count = machine->first_row;
    machine->row = FIRST_ROW;
}

static void run_extended(struct line_machine *machine)
{
    struct cursor operands = cursor_slice(&machine->code, cursor_varint(&machine->code));
    unsigned opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = cursor_unsigned(&operands, cursor_left(&operands));
}

static void run_standard(struct line_machine *machine, unsigned opcode)
{
    const struct line_program *program = &machine->table->program;
    struct line_row *row = &machine->row;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        row->address += cursor_varint(&machine->code) * program->address_step;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_sleb128(&machine->code);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_varint(&machine->code);
        break;
    case DW_LNS_const_add_pc:
        row->address +=
            (255U - program->first_special) / program->line_range * program->address_step;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(&machine->code);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            cursor_varint(&machine->code);
    }
}

void line_table_read_rows(struct line_table *table, uint64_t code_start)
{
    const struct line_program *program = &table->program;
    if (!program->line_range)
        return;
    struct cursor code = cursor_over(program->code.next, cursor_left(&program->code));
    struct line_machine machine = {table, code, FIRST_ROW, .code_start = code_start};
    while (cursor_left(&machine.code)) {
        unsigned opcode = cursor_u8(&machine.code);
        if (opcode >= program->first_special) {
            unsigned advance = opcode - program->first_special;
            machine.row.address += advance / program->line_range * program->address_step;
            machine.row.line += (uint32_t)program->line_base + advance % program->line_range;
            add_row(&machine);
        } else if (opcode) {
            run_standard(&machine, opcode);
        } else {
            run_extended(&machine);
        }
    }
    range_map_seal(&table->ranges);
}

void line_table_free(struct line_table *table)
{
    array_free(&table->files);
    array_free(&table->rows);
    array_free(&table->sequences);
    array_free(&table->ranges);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    const struct range_entry *entry = range_map_find(&table->ranges, address);
    if (!entry)
        return NULL;
    const struct line_sequence *sequence = &table->sequences.items[entry->id];
    const struct line_row *rows = &table->rows.items[sequence->first_row];
    size_t later = search_first(i, sequence->row_count, rows[i].address > address);
    return &rows[later ? later - 1 : 0];
}
