/* One function's instructions, between their source lines, with the time of each. */
#include <string.h>

#include "base/file.h"
#include "symbols/range_map.h"
#include "views/code/disassembler.h"
#include "views/code/listing.h"
#include "views/code/source_file.h"

enum { UNNAMED_WINDOW_BYTES = 48, MAX_INSTRUCTION_BYTES = 15, MAX_CODE_BYTES = 2 << 20 };
enum { ADDRESS = LISTING_COLUMN_COUNT, TEXT, FUNCTION, FILE_PATH, LINE, SOURCE };

static const struct column columns[] = {
    [ADDRESS] = {"address", "address", COLUMN_ADDRESS},
    [TEXT] = {"text", "instruction", COLUMN_CODE},
    [FUNCTION] = {"function", "function", COLUMN_FUNCTION, COLUMN_FOR_MACHINES},
    [FILE_PATH] = {"file", "file", COLUMN_FILE, COLUMN_FOR_MACHINES},
    [LINE] = {"line", "line", COLUMN_NUMBER, COLUMN_FOR_MACHINES},
    [SOURCE] = {"source", "source", COLUMN_CODE, COLUMN_FOR_MACHINES},
};

struct asm_listing {
    const struct profile *profile;
    uint32_t function;
    struct binary *binary;
    struct heat heat; /* by virtual address */
    struct disassembler *disassembler;
    struct source_files files;
    struct table *table;

    struct address_range region;
    bool region_has_rows;
    uint64_t listed_end;        /* of the last instruction listed */
    struct symbol_frame quoted; /* the place of that instruction */
    const char *quoted_text;
};

static uint64_t address_key(const struct profile_location *location,
                            const struct profile_frame *frame)
{
    (void)frame;
    return location->address;
}

/* Loading keeps the order of a file's bytes, so the sites stay sorted. */
static void make_addresses_virtual(struct asm_listing *listing)
{
    size_t kept = 0;
    array_each (site, &listing->heat.sites)
        if (binary_virtual_address(listing->binary, site->key, &site->key))
            listing->heat.sites.items[kept++] = *site;
    listing->heat.sites.count = kept;
}

/* The functions that the samples fell in. Where their bounds are unknown, only a sample itself is
 * known to be at the start of an instruction. */
static struct address_ranges find_regions(const struct asm_listing *listing)
{
    struct address_ranges regions = {0};
    array_each (site, &listing->heat.sites) {
        struct address_range region = {site->key, site->key + UNNAMED_WINDOW_BYTES};
        struct address_range *last = regions.count ? array_last(&regions) : NULL;
        bool named = binary_symbol_extent(listing->binary, site->key, &region.start, &region.end);
        if (!named && !site->self.count && !site->inlined.count)
            continue;
        if (last && region.start < last->end)
            last->end = MAX(last->end, region.end);
        else
            array_push(&regions, region);
    }
    return regions;
}

static struct row *add_remark(struct asm_listing *listing, uint64_t address, unsigned kind,
                              const char *text)
{
    struct row *row = table_add_row(listing->table, address ^ (uint64_t)kind << 62);
    row->flags = ROW_FOR_PEOPLE | ROW_FAINT;
    row->function = listing->function;
    row->cells[TEXT] = cell_text(text);
    return row;
}

static void introduce(struct asm_listing *listing, uint64_t address,
                      const struct symbol_frame *frames, size_t count)
{
    enum { HEADING = 1, QUOTATION = 2 };
    struct table *table = listing->table;
    const char *holder = frames[count - 1].function;
    if (!listing->region_has_rows && holder)
        add_remark(listing, address, HEADING, table_format(table, "%s:", holder));
    else if (address != listing->listed_end && table->rows.count)
        add_remark(listing, address, HEADING, "...");
    if (address != listing->listed_end)
        listing->quoted = (struct symbol_frame){0};
    listing->region_has_rows = true;

    if (frames->file == listing->quoted.file && frames->line == listing->quoted.line)
        return;
    listing->quoted = *frames;
    listing->quoted_text = NULL;
    if (!frames->file || !frames->line)
        return;
    const char *text =
        source_file_line(source_files_get(&listing->files, frames->file), frames->line);
    if (text)
        listing->quoted_text = table_keep_text(table, text + strspn(text, " \t"));
    struct row *row = add_remark(listing, address, QUOTATION,
                                 table_format(table, "# %s:%u  %s", file_base_name(frames->file),
                                              frames->line, text ? listing->quoted_text : ""));
    row->line = frames->line;
}

/* The function at `address`, for a target outside the code that is being listed. */
static void add_branch_target(struct asm_listing *listing, uint64_t address, bool only_its_start,
                              struct buffer *text)
{
    uint64_t start, end;
    if (!binary_symbol_extent(listing->binary, address, &start, &end) ||
        (address != start && (only_its_start || start == listing->region.start)))
        return;
    const struct symbol_frame *frames;
    size_t count = binary_lookup_virtual(listing->binary, address, &frames);
    if (address == start)
        buffer_format(text, " <%s>", frames[count - 1].function);
    else
        buffer_format(text, " <%s+%#jx>", frames[count - 1].function, (uintmax_t)(address - start));
}

static const char *annotated(struct asm_listing *listing, const struct disassembled *instruction,
                             uint32_t callee)
{
    struct buffer text = {0};
    buffer_add_text(&text, instruction->text);
    const char *slot = instruction->use == OPERAND_MEMORY
                           ? binary_slot_target(listing->binary, instruction->target)
                           : NULL;
    if (slot)
        buffer_format(&text, " <%s@got>", slot);
    else if (instruction->use != OPERAND_NONE)
        add_branch_target(listing, instruction->target, instruction->use == OPERAND_MEMORY, &text);
    if (text.count == strlen(instruction->text) && callee != NO_ID)
        buffer_format(&text, " <mostly %s>", function_name(listing->profile, callee));
    const char *kept = table_keep_text(listing->table, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

/* A caller's address is the last byte of its call, so sites are gathered by range. */
static struct heat_site heat_between(const struct heat *heat, uint64_t start, uint64_t end)
{
    struct heat_site sum = {.called = {NO_ID}};
    for (size_t i = heat_site_from(heat, start); i < heat->sites.count; i++) {
        const struct heat_site *site = &heat->sites.items[i];
        if (site->key >= end)
            break;
        weight_add(&sum.self, site->self);
        weight_add(&sum.self, site->inlined);
        weight_add(&sum.total, site->total);
        if (site->key > start)
            sum.called = site->called;
    }
    return sum;
}

static bool is_wanted(const struct asm_listing *listing, const struct symbol_frame *frames,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (listing_frame_is(&frames[i], &listing->profile->functions.items[listing->function]))
            return true;
    return !frames[count - 1].function;
}

static void add_instruction(struct asm_listing *listing, uint64_t address,
                            const struct disassembled *instruction)
{
    uint64_t end = address + instruction->length_bytes;
    struct heat_site site = heat_between(&listing->heat, address, end);
    const struct symbol_frame *frames;
    size_t count = binary_lookup_virtual(listing->binary, address, &frames);
    if (weight_is_zero(site.total) && !is_wanted(listing, frames, count))
        return;
    introduce(listing, address, frames, count);
    listing->listed_end = end;

    struct row *row = table_add_row(listing->table, address);
    row->flags = count > 1 ? ROW_INLINED : 0;
    row->function = site.called.function == NO_ID ? listing->function : site.called.function;
    row->line = frames->line;
    listing_fill_row(&listing->heat, row, site.self, site.total);
    row->cells[ADDRESS] = cell_count(address);
    row->cells[FUNCTION] = cell_text(frames->function);
    row->cells[FILE_PATH] = cell_text(frames->file);
    row->cells[SOURCE] = cell_text(listing->quoted_text);
    if (frames->line)
        row->cells[LINE] = cell_integer(frames->line);
    /* Last, since it looks up other addresses. */
    row->cells[TEXT] = cell_text(annotated(listing, instruction, site.called.function));
}

static void add_region(struct asm_listing *listing, struct address_range region)
{
    listing->region = region;
    listing->region_has_rows = false;
    uint8_t bytes[MAX_INSTRUCTION_BYTES];
    size_t length;
    for (uint64_t address = region.start;
         address < region.end &&
         (length = binary_read(listing->binary, address, bytes, sizeof bytes));) {
        struct disassembled instruction;
        disassembler_decode(listing->disassembler, bytes, length, address, &instruction);
        add_instruction(listing, address, &instruction);
        address += MIN(instruction.length_bytes, region.end - address);
    }
}

static void add_regions(struct asm_listing *listing)
{
    struct address_ranges regions = find_regions(listing);
    uint64_t left_bytes = MAX_CODE_BYTES;
    array_each (region, &regions) {
        uint64_t size_bytes = MIN(region->end - region->start, left_bytes);
        add_region(listing, (struct address_range){region->start, region->start + size_bytes});
        if (!(left_bytes -= size_bytes)) {
            table_add_note(listing->table, "Only the first %d MiB of its code are listed.",
                           MAX_CODE_BYTES >> 20);
            break;
        }
    }
    array_free(&regions);
}

static bool find_code(struct asm_listing *listing, struct error *error)
{
    const char *name = function_name(listing->profile, listing->function);
    listing->binary = listing_binary(listing->profile, listing->function);
    if (!listing->binary)
        return error_set(error, "%s is not in a binary, so its instructions are not known", name);
    struct binary_origin origin = binary_origin(listing->binary);
    const char *advice = origin.machine ? NULL : binary_advice(listing->binary);
    if (advice)
        return error_set(error, "the instructions of %s cannot be read: %s", name, advice);
    listing->files.built_ns = origin.modified_ns;
    listing->disassembler = disassembler_create(origin.machine, error);
    return listing->disassembler;
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    struct asm_listing listing = {
        .profile = selection->profile,
        .table = table,
        .files = {table, request->path_maps},
    };
    if (!view_request_function(selection, request, &listing.function, error) ||
        !find_code(&listing, error))
        return false;
    listing.heat =
        heat_of_function(selection, request->metric, listing.function, false, address_key);
    make_addresses_virtual(&listing);
    listing_set_columns(table, columns, COUNT_OF(columns));
    table->if_empty = "No symbol says where this code begins, and no sample fell in it.";
    add_regions(&listing);
    listing_finish(&listing.heat, selection, listing.function, table);
    disassembler_destroy(listing.disassembler);
    source_files_free(&listing.files);
    heat_free(&listing.heat);
    return true;
}

const struct view asm_view = {
    .name = "asm",
    .summary = "A function's instructions and source lines, with the time of each",
    .options = VIEW_FUNCTION | VIEW_METRIC,
    .needs = NEEDS_SYMBOLS,
    .build = build,
    .behaviour = VIEW_LISTS_CODE | VIEW_LISTS_INSTRUCTIONS,
};
