#include "unwind/go_table.h"

#include "base/search.h"
#include "elf/go_layout.h"
#include "unwind/machine_code.h"

enum { FUNCTION_IS_OUTERMOST = 1 << 0, FUNCTION_SWITCHES_STACK = 1 << 1 };
enum { PAIR_BYTES = 8, MAX_CHANGES = 1 << 16 };

struct pcln_table {
    bool has_start_lines;
    unsigned instruction_unit;
    uint64_t function_count;
    uint64_t text_address;
    uint64_t names_address;
    uint64_t values_address;    /* the runs of (change of value, change of address) */
    uint64_t functions_address; /* pairs of (code offset, record offset), then the records */
};

static uint64_t inferred_text_address(const struct module *module, const struct pcln_table *table)
{
    const struct module_layout *layout = &module->layout;
    uint8_t pair[PAIR_BYTES], words[(GO_MODULE_TEXT_WORD + 1) * sizeof(uint64_t)];
    struct cursor last = module_view(
        module, table->functions_address + table->function_count * PAIR_BYTES, pair, sizeof pair);
    return go_layout_text_address((struct go_text_clues){
        .word = module_word_bytes(module),
        .table_address = layout->go_table.address,
        .code_bytes = cursor_u32(&last),
        .module = module_view(module, layout->go_module.address, words,
                              MIN(layout->go_module.size, sizeof words)),
        .section_address = layout->text.address,
        .section_bytes = layout->text.size,
    });
}

static bool read_table(const struct module *module, struct pcln_table *table)
{
    uint64_t address = module->layout.go_table.address;
    unsigned word = module_word_bytes(module);
    uint8_t scratch[72];
    struct cursor bytes = module_view(module, address, scratch, sizeof scratch);
    uint32_t magic = cursor_u32(&bytes);
    cursor_u16(&bytes);
    table->instruction_unit = cursor_u8(&bytes);
    unsigned pointer_bytes = cursor_u8(&bytes);
    table->has_start_lines = magic == GO_MAGIC_1_20;
    table->function_count = cursor_unsigned(&bytes, word);
    cursor_bytes(&bytes, word); /* the number of files */
    table->text_address = cursor_unsigned(&bytes, word);
    table->names_address = address + cursor_unsigned(&bytes, word);
    cursor_bytes(&bytes, 2 * word); /* units and files */
    table->values_address = address + cursor_unsigned(&bytes, word);
    table->functions_address = address + cursor_unsigned(&bytes, word);
    if (!table->text_address)
        table->text_address = inferred_text_address(module, table);
    return !bytes.failed && table->text_address &&
           (magic == GO_MAGIC_1_18 || magic == GO_MAGIC_1_20) && table->instruction_unit &&
           pointer_bytes == word &&
           table->function_count <= module->layout.go_table.size / PAIR_BYTES;
}

/* A pair holds the offsets of a function's code and of its record. */
static uint32_t pair_word(const struct module *module, const struct pcln_table *table,
                          uint64_t pair, unsigned word)
{
    uint8_t scratch[sizeof(uint32_t)];
    struct cursor bytes =
        module_view(module, table->functions_address + pair * PAIR_BYTES + word * sizeof scratch,
                    scratch, sizeof scratch);
    return cursor_u32(&bytes);
}

/* The pairs end with one more, which gives the end of the code. */
static bool find_function(const struct module *module, const struct pcln_table *table,
                          uint64_t offset, uint64_t *record_address, struct module_range *code)
{
    size_t later =
        search_first(i, table->function_count + 1, pair_word(module, table, i, 0) > offset);
    if (!later || later > table->function_count)
        return false;
    *record_address = table->functions_address + pair_word(module, table, later - 1, 1);
    uint32_t start = pair_word(module, table, later - 1, 0);
    *code = (struct module_range){table->text_address + start,
                                  pair_word(module, table, later, 0) - start};
    return true;
}

/* The value that a run gives to the code `offset` instruction units into its function. */
static bool value_at(const struct module *module, uint64_t run_address, uint64_t offset,
                     int32_t *value)
{
    uint32_t sum = UINT32_MAX;
    uint64_t end = 0;
    for (unsigned i = 0; i < MAX_CHANGES; i++) {
        uint8_t scratch[10];
        struct cursor bytes = module_view(module, run_address, scratch, sizeof scratch);
        size_t before = cursor_left(&bytes);
        int64_t change = cursor_zigzag(&bytes);
        end += cursor_varint(&bytes);
        if (bytes.failed || (change == 0 && i > 0))
            break;
        sum += (uint32_t)change;
        if (offset < end) {
            *value = (int32_t)sum;
            return true;
        }
        run_address += before - cursor_left(&bytes);
    }
    return false;
}

static bool is_named(const struct module *module, uint64_t name_address, const char *name)
{
    char scratch[32];
    struct cursor bytes = module_view(module, name_address, scratch, sizeof scratch);
    return strcmp(cursor_string(&bytes), name) == 0;
}

/* These set a goroutine aside and start afresh on the thread's own stack, never to return. */
static bool leaves_goroutine(const struct module *module, uint64_t name_address)
{
    return is_named(module, name_address, "runtime.mcall") ||
           is_named(module, name_address, "runtime.morestack");
}

static bool look_up(const struct module *module, uint64_t address, struct pcln_table *table,
                    uint64_t *record_address, struct module_range *code)
{
    return module->layout.go_table.size && read_table(module, table) &&
           find_function(module, table, address - table->text_address, record_address, code);
}

bool go_table_function(const struct module *module, uint64_t address, struct module_range *code)
{
    struct pcln_table table;
    uint64_t record_address;
    return look_up(module, address, &table, &record_address, code);
}

/* With a link register, a function that has a frame keeps its return address at the bottom. A call
 * that a signal handler made up has moved the caller's stack pointer too. */
static struct step frame_step(const struct module *module, uint64_t name_address, int32_t depth)
{
    int32_t word = (int32_t)module_word_bytes(module);
    if (!HAS_LINK_REGISTER)
        return (struct step){depth + word, STEP_SIMPLE, REGISTER_SP, .slots = {STEP_SLOT_LOST}};
    if (depth / word > STEP_SLOT_LOST || is_named(module, name_address, "runtime.asyncPreempt") ||
        is_named(module, name_address, "runtime.sigpanic"))
        return (struct step){.kind = STEP_STUCK};
    return (struct step){depth, STEP_SIMPLE, REGISTER_SP, .return_slot = (step_slot)(-depth / word),
                         .slots = {STEP_SLOT_LOST}};
}

bool go_table_step(const struct module *module, uint64_t address, struct step *step)
{
    struct pcln_table table;
    uint64_t record_address = 0;
    struct module_range code;
    if (!look_up(module, address, &table, &record_address, &code))
        return false;

    uint8_t scratch[44];
    struct cursor record = module_view(module, record_address, scratch, sizeof scratch);
    cursor_u32(&record); /* its start */
    uint64_t name_address = table.names_address + cursor_u32(&record);
    cursor_bytes(&record, 8); /* arguments, deferred return */
    uint32_t depth_run = cursor_u32(&record);
    cursor_bytes(&record, table.has_start_lines ? 21 : 17);
    unsigned flags = cursor_u8(&record);
    int32_t depth;
    if (record.failed || !depth_run ||
        !value_at(module, table.values_address + depth_run,
                  (address - code.address) / table.instruction_unit, &depth))
        return false;

    int32_t word = (int32_t)module_word_bytes(module);
    if (flags & FUNCTION_IS_OUTERMOST ||
        (flags & FUNCTION_SWITCHES_STACK && leaves_goroutine(module, name_address)))
        *step = (struct step){.kind = STEP_ROOT};
    else if (machine_code_returns_from_signal(module, address))
        *step = (struct step){.kind = STEP_SIGNAL_RETURN, .flags = STEP_INTERRUPTED | STEP_PLANTED};
    else if (flags & FUNCTION_SWITCHES_STACK || depth < 0 || depth > INT32_MAX - word)
        *step = (struct step){.kind = STEP_STUCK};
    else
        *step = frame_step(module, name_address, depth);
    return true;
}
