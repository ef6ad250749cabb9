#include "unwind/cfi_row.h"

enum {
    CFA_NOP = 0x00,
    CFA_SET_LOC = 0x01,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED = 0x2f,
    /* These three carry an operand in their low six bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

enum { MAX_REMEMBERED = 8, SHORT_PROGRAM_BYTES = 1024 };

struct state {
    struct cfi_row row;
    /* Hand-written code returns from an expression to a register, and expects the old offset. */
    uint64_t cfa_offset;
};

struct machine {
    const struct cfi_common *common;
    struct cfi_reader reader;
    uint64_t location;
    uint64_t row_start; /* the highest location that was not past the address */
    uint64_t deepest;   /* how far below the CFA the stack pointer may have been so far */
    struct state now;
    struct cfi_row initial;
    unsigned remembered_count;
    struct state *remembered;
};

static unsigned column(const struct machine *machine, uint64_t number)
{
    if (number == machine->common->return_register)
        return REGISTER_IP;
    return register_from_dwarf(number, machine->reader.narrow);
}

static void set_rule(struct machine *machine, uint64_t number, struct cfi_rule rule)
{
    unsigned index = column(machine, number);
    if (index < REGISTER_COUNT)
        machine->now.row.registers[index] = rule;
}

static void restore_rule(struct machine *machine, uint64_t number)
{
    unsigned index = column(machine, number);
    if (index < REGISTER_COUNT)
        machine->now.row.registers[index] = machine->initial.registers[index];
}

static uint64_t read_factored(struct machine *machine, bool is_signed)
{
    struct cursor *bytes = &machine->reader.bytes;
    uint64_t value = is_signed ? (uint64_t)cursor_sleb128(bytes) : cursor_varint(bytes);
    return value * (uint64_t)machine->common->data_factor;
}

static uint8_t read_register(struct machine *machine)
{
    uint64_t number = cursor_varint(&machine->reader.bytes);
    return (uint8_t)register_from_dwarf(number, machine->reader.narrow);
}

static struct cfi_rule read_expression(struct machine *machine, enum cfi_rule_kind kind)
{
    uint64_t length = cursor_varint(&machine->reader.bytes);
    struct cfi_rule rule = {kind, 0, (uint32_t)length, cfi_reader_address(&machine->reader)};
    cursor_bytes(&machine->reader.bytes, length);
    return rule;
}

/* The rule that an instruction gives to the register named by its first operand. */
static struct cfi_rule read_rule(struct machine *machine, unsigned opcode)
{
    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        return (struct cfi_rule){CFI_AT_OFFSET,
                                 .value = read_factored(machine, opcode != CFA_OFFSET_EXTENDED)};
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        return (struct cfi_rule){CFI_AT_OFFSET, .value = 0 - read_factored(machine, false)};
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        return (struct cfi_rule){CFI_IS_OFFSET,
                                 .value = read_factored(machine, opcode != CFA_VAL_OFFSET)};
    case CFA_UNDEFINED:
        return (struct cfi_rule){CFI_UNDEFINED};
    case CFA_SAME_VALUE:
        return (struct cfi_rule){CFI_SAME};
    case CFA_REGISTER:
        return (struct cfi_rule){CFI_IS_REGISTER, read_register(machine)};
    case CFA_EXPRESSION:
        return read_expression(machine, CFI_AT_EXPRESSION);
    case CFA_VAL_EXPRESSION:
        return read_expression(machine, CFI_IS_EXPRESSION);
    default:
        cursor_fail(&machine->reader.bytes);
        return (struct cfi_rule){CFI_UNDEFINED};
    }
}

static void define_cfa(struct machine *machine, unsigned opcode)
{
    struct cfi_rule *cfa = &machine->now.row.cfa;
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_REGISTER)
        *cfa = (struct cfi_rule){CFI_IS_REGISTER, read_register(machine)};
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_OFFSET)
        machine->now.cfa_offset = cursor_varint(&machine->reader.bytes);
    else if (opcode != CFA_DEF_CFA_REGISTER)
        machine->now.cfa_offset = read_factored(machine, true);
    if (cfa->kind == CFI_IS_REGISTER)
        cfa->value = machine->now.cfa_offset;
    machine->deepest = cfa->kind == CFI_IS_REGISTER && cfa->base == REGISTER_SP
                           ? MAX(machine->deepest, cfa->value)
                           : UINT64_MAX;
}

static void execute_extended(struct machine *machine, unsigned opcode)
{
    struct cursor *bytes = &machine->reader.bytes;
    switch (opcode) {
    case CFA_NOP:
    case CFA_AARCH64_NEGATE_RA_STATE: /* every return address is stripped, signed or not */
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
        break;
    case CFA_SET_LOC:
        machine->location = cfi_read_pointer(&machine->reader, machine->common->pointer_encoding);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location += cursor_unsigned(bytes, 1U << (opcode - CFA_ADVANCE_LOC1)) *
                             machine->common->code_factor;
        break;
    case CFA_RESTORE_EXTENDED:
        restore_rule(machine, cursor_varint(bytes));
        break;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count < MAX_REMEMBERED)
            machine->remembered[machine->remembered_count++] = machine->now;
        else
            cursor_fail(bytes);
        break;
    case CFA_RESTORE_STATE:
        if (machine->remembered_count > 0)
            machine->now = machine->remembered[--machine->remembered_count];
        else
            cursor_fail(bytes);
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
        define_cfa(machine, opcode);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        machine->now.row.cfa = read_expression(machine, CFI_IS_EXPRESSION);
        machine->deepest = UINT64_MAX;
        break;
    case CFA_GNU_ARGS_SIZE:
        cursor_varint(bytes);
        break;
    default: {
        uint64_t number = cursor_varint(bytes);
        set_rule(machine, number, read_rule(machine, opcode));
    }
    }
}

static void execute(struct machine *machine)
{
    unsigned opcode = cursor_u8(&machine->reader.bytes);
    unsigned operand = opcode & 0x3f;
    switch (opcode - operand) {
    case CFA_ADVANCE_LOC:
        machine->location += operand * machine->common->code_factor;
        break;
    case CFA_OFFSET:
        set_rule(machine, operand, read_rule(machine, CFA_OFFSET_EXTENDED));
        break;
    case CFA_RESTORE:
        restore_rule(machine, operand);
        break;
    default:
        execute_extended(machine, opcode);
    }
}

static bool run(struct machine *machine, const struct module *module, struct module_range program,
                uint64_t address)
{
    uint8_t short_program[SHORT_PROGRAM_BYTES];
    uint8_t *long_program =
        program.size > sizeof short_program ? memory_resize(NULL, program.size, 1) : NULL;
    machine->reader = cfi_reader_at(module, program.address,
                                    long_program ? long_program : short_program, program.size);
    bool whole = cursor_left(&machine->reader.bytes) == program.size;
    while (cursor_left(&machine->reader.bytes) && machine->location <= address) {
        machine->row_start = MAX(machine->row_start, machine->location);
        execute(machine);
    }
    whole = whole && !machine->reader.bytes.failed;
    machine->reader = (struct cfi_reader){0};
    free(long_program);
    return whole;
}

/* A slot below the stack pointer is taken for one that an epilogue has popped. One that the stack
 * pointer has never reached is in the red zone instead: no copy has it, and its register is in use.
 */
static void lose_red_zone(struct cfi_row *row, uint64_t deepest)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        struct cfi_rule *rule = &row->registers[number];
        if (number != REGISTER_IP && rule->kind == CFI_AT_OFFSET && (int64_t)rule->value < 0 &&
            0 - rule->value > deepest)
            *rule = (struct cfi_rule){CFI_UNDEFINED};
    }
}

/* Until a rule says otherwise, the return address is in the register whose column it has. */
static void settle_return_address(struct cfi_row *row, unsigned link)
{
    struct cfi_rule *rule = &row->registers[REGISTER_IP];
    if (rule->kind == CFI_SAME && link != REGISTER_IP)
        *rule = (struct cfi_rule){CFI_IS_REGISTER, (uint8_t)link};
    /* glibc's lazy binder leaves out of its CFA the pair that the PLT has pushed. */
    if (rule->kind != CFI_AT_OFFSET || rule->value != 8 || row->cfa.base != REGISTER_SP)
        return;
    row->cfa.value += 16;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (row->registers[number].kind == CFI_AT_OFFSET)
            row->registers[number].value -= 16;
}

bool cfi_row_at(const struct module *module, const struct cfi_description *description,
                uint64_t address, struct cfi_row *row)
{
    struct state remembered[MAX_REMEMBERED];
    struct machine machine = {.common = &description->common,
                              .location = description->code.address,
                              .remembered = remembered};
    if (!run(&machine, module, description->common.program, address))
        return false;
    machine.initial = machine.now.row;
    if (!run(&machine, module, description->program, address))
        return false;
    *row = machine.now.row;
    lose_red_zone(row, machine.deepest);
    if (HAS_LINK_REGISTER)
        settle_return_address(row, register_from_dwarf(description->common.return_register, false));
    uint64_t start = machine.row_start, end = description->code.address + description->code.size;
    if (machine.location > address)
        end = MIN(end, machine.location);
    else
        start = MAX(start, machine.location);
    row->code = (struct module_range){start, end - start};
    return true;
}
