#include "unwind/instruction.h"

enum { MAX_LENGTH = 15 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum opcode_map { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };

/* What follows each opcode:
 *   .  nothing          m  ModRM              b  8 bits       w  16 bits     z  16 or 32 bits
 *   B  ModRM, 8 bits    Z  ModRM, 16 or 32    v  16 to 64     a  an address  e  24 bits
 *   j  32 bits          t  ModRM, and a value if it is TEST   p  is a prefix x  is not valid */
static const char plain_shapes[] = "mmmmbz..mmmmbz.x"
                                   "mmmmbz..mmmmbz.."
                                   "mmmmbzp.mmmmbzp."
                                   "mmmmbzp.mmmmbzp."
                                   "................"
                                   "................"
                                   "..xmppppzZbB...."
                                   "bbbbbbbbbbbbbbbb"
                                   "BZBBmmmmmmmmmmmm"
                                   "..........x....."
                                   "aaaa....bz......"
                                   "bbbbbbbbvvvvvvvv"
                                   "BBw.xxBZe.w..b.."
                                   "mmmmbbx.mmmmmmmm"
                                   "bbbbbbbbjjxb...."
                                   "p.pp..tt......mm";
static const char escaped_shapes[] = "mmmmx.....x.xm.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmxxmmmm"
                                     "jjjjjjjjjjjjjjjj"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmmm...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

/* Registers are REGISTER_* numbers, or REGISTER_COUNT for none. */
struct fields {
    bool narrow;
    bool short_operand;
    bool short_address;
    bool is_vector;
    unsigned rex;
    unsigned map;
    unsigned opcode;
    unsigned extension; /* ModRM's middle field, where that is part of the opcode */
    unsigned reg;
    unsigned direct; /* ModRM's other operand, if it is a register */
    unsigned base;   /* or, if it is memory at a register plus `displacement`, that register */
    bool fixed_place;
    int64_t displacement;
    int64_t immediate;
};

static int64_t read_signed(struct cursor *bytes, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (8 * width - 1);
    return (int64_t)((cursor_unsigned(bytes, width) ^ sign) - sign);
}

static void read_opcode(struct cursor *bytes, struct fields *fields)
{
    unsigned byte = cursor_u8(bytes);
    for (;; byte = cursor_u8(bytes)) {
        bool is_rex = !fields->narrow && (byte & 0xf0) == 0x40;
        if (!is_rex && plain_shapes[byte] != 'p')
            break;
        fields->rex = is_rex ? byte : 0;
        fields->short_operand |= byte == 0x66;
        fields->short_address |= byte == 0x67;
    }
    fields->is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
    if (fields->is_vector) {
        unsigned first = cursor_u8(bytes);
        fields->map = byte == 0xc5 ? MAP_0F : first & 7;
        cursor_bytes(bytes, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
        byte = cursor_u8(bytes);
    } else if (byte == 0x0f) {
        byte = cursor_u8(bytes);
        fields->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        if (fields->map != MAP_0F)
            byte = cursor_u8(bytes);
    }
    fields->opcode = byte;
}

static unsigned extended(const struct fields *fields, unsigned low_bits, unsigned rex_bit)
{
    return register_from_encoding((low_bits & 7) | (fields->rex & rex_bit ? 8 : 0));
}

static void read_modrm(struct cursor *bytes, struct fields *fields)
{
    unsigned modrm = cursor_u8(bytes);
    unsigned mode = modrm >> 6, base = modrm & 7;
    fields->extension = (modrm >> 3) & 7;
    fields->reg = extended(fields, fields->extension, REX_R);
    if (mode == 3) {
        fields->direct = extended(fields, base, REX_B);
        return;
    }
    if (fields->narrow && fields->short_address)
        cursor_fail(bytes); /* 16-bit addressing */
    bool indexed = false;
    if (base == 4) {
        unsigned sib = cursor_u8(bytes);
        indexed = extended(fields, sib >> 3, REX_X) != REGISTER_SP;
        base = sib & 7;
    }
    bool baseless = mode == 0 && base == 5;
    if (mode || baseless)
        fields->displacement = read_signed(bytes, mode == 1 ? 1 : 4);
    fields->fixed_place = baseless && !indexed;
    if (!baseless && !indexed)
        fields->base = extended(fields, base, REX_B);
}

static char shape_of(const struct fields *fields)
{
    if (fields->map == MAP_PLAIN)
        return (char)(fields->is_vector ? 'x' : plain_shapes[fields->opcode]);
    if (fields->map != MAP_0F)
        return fields->map == MAP_0F3A ? 'B' : 'm';
    char shape = escaped_shapes[fields->opcode];
    bool is_vzeroupper = fields->opcode == 0x77;
    return (char)(fields->is_vector && shape != 'B' && !is_vzeroupper ? 'm' : shape);
}

static unsigned immediate_bytes(const struct fields *fields, char shape)
{
    unsigned operand_bytes = fields->short_operand && !(fields->rex & REX_W) ? 2 : 4;
    switch (shape) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'j':
        return 4;
    case 'z':
    case 'Z':
        return operand_bytes;
    case 'v':
        return fields->rex & REX_W ? 8 : operand_bytes;
    case 'a':
        return (fields->narrow ? 4U : 8U) >> fields->short_address;
    case 't':
        return fields->extension > 1 ? 0 : fields->opcode & 1 ? operand_bytes : 1;
    default:
        return 0;
    }
}

/* The register that an ordinary instruction overwrites. Writes to single bytes and the rarer
 * instructions are left out: nobody uses those on the two registers that matter here. */
static unsigned written_register(const struct fields *fields)
{
    unsigned opcode = fields->opcode;
    if (fields->map == MAP_0F) {
        bool writes = (opcode & 0xf0) == 0x40 || opcode == 0xaf || (opcode | 1) == 0xb7 ||
                      opcode == 0xb8 || (opcode >= 0xbc && opcode <= 0xbf);
        return writes ? fields->reg : REGISTER_COUNT;
    }
    switch (opcode) {
    case 0x00 ... 0x37: /* arithmetic, short of CMP */
        return (opcode & 7) == 1   ? fields->direct
               : (opcode & 7) == 3 ? fields->reg
                                   : REGISTER_COUNT;
    case 0x63:
    case 0x69:
    case 0x6b:
    case 0x8b:
    case 0x8d:
        return fields->reg;
    case 0x81:
    case 0x83:
        return fields->extension == 7 ? REGISTER_COUNT : fields->direct;
    case 0x87:
        return fields->reg == REGISTER_SP || fields->reg == REGISTER_FP ? fields->reg
                                                                        : fields->direct;
    case 0x89:
    case 0xc1:
    case 0xc7:
    case 0xd1:
    case 0xd3:
    case 0xff:
        return fields->direct;
    case 0xf7:
        return (fields->extension | 1) == 3 ? fields->direct : REGISTER_COUNT;
    case 0x91 ... 0x97:
    case 0xb8 ... 0xbf:
        return extended(fields, opcode, REX_B);
    default:
        return REGISTER_COUNT;
    }
}

static struct instruction with_effect(enum effect effect, int64_t value)
{
    return (struct instruction){.effect = effect, .operand = REGISTER_COUNT, .value = value};
}

static struct instruction classify_write(const struct fields *fields)
{
    unsigned written = written_register(fields);
    if (written != REGISTER_SP && written != REGISTER_FP)
        return with_effect(EFFECT_NONE, 0);
    bool to_sp = written == REGISTER_SP;
    bool whole = fields->map == MAP_PLAIN && (fields->narrow || fields->rex & REX_W);
    unsigned opcode = whole ? fields->opcode : 0;
    unsigned source = opcode == 0x89   ? fields->reg
                      : opcode == 0x8b ? fields->direct
                      : opcode == 0x8d ? fields->base
                                       : REGISTER_COUNT;
    if (source == REGISTER_SP)
        return with_effect(to_sp ? EFFECT_ADD_TO_SP : EFFECT_FP_FROM_SP, fields->displacement);
    if (source == REGISTER_FP && to_sp)
        return with_effect(EFFECT_SP_FROM_FP, fields->displacement);
    if (opcode == 0x8b && fields->base == REGISTER_SP && !to_sp)
        return with_effect(EFFECT_LOAD_FP, fields->displacement);
    if (to_sp && (opcode | 2) == 0x83 && (fields->extension == 0 || fields->extension == 5))
        return with_effect(EFFECT_ADD_TO_SP,
                           fields->extension ? -fields->immediate : fields->immediate);
    return with_effect(to_sp ? EFFECT_CHANGE_SP : EFFECT_CHANGE_FP, 0);
}

static struct instruction classify_indirect(const struct fields *fields)
{
    /* 32-bit position-independent code finds its slots through bx. */
    bool to_slot = fields->fixed_place || (fields->narrow && fields->base == REGISTER_BX);
    switch (fields->extension) {
    case 0:
    case 1:
        return classify_write(fields);
    case 2:
        return with_effect(EFFECT_CALL_INDIRECT, 0);
    case 4:
        return with_effect(to_slot ? EFFECT_JUMP_TO_SLOT : EFFECT_JUMP_INDIRECT, 0);
    case 6:
        return with_effect(EFFECT_PUSH, 0);
    default:
        return with_effect(EFFECT_TRAP, 0);
    }
}

static struct instruction classify_plain(const struct fields *fields)
{
    switch (fields->opcode) {
    case 0x50 ... 0x5f:
        return (struct instruction){.effect = fields->opcode < 0x58 ? EFFECT_PUSH : EFFECT_POP,
                                    .operand = extended(fields, fields->opcode, REX_B)};
    case 0x68:
    case 0x6a:
    case 0x9c:
        return with_effect(EFFECT_PUSH, 0);
    case 0x8f:
    case 0x9d:
        return with_effect(EFFECT_POP, 0);
    case 0x60: /* PUSHA, POPA and ENTER */
    case 0x61:
    case 0xc8:
        return with_effect(EFFECT_CHANGE_SP, 0);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return with_effect(EFFECT_BRANCH, fields->immediate);
    case 0xc2:
    case 0xc3:
        return with_effect(EFFECT_RETURN, 0);
    case 0xc9:
        return with_effect(EFFECT_LEAVE, 0);
    case 0xca ... 0xcc:
    case 0xcf:
    case 0xf4:
        return with_effect(EFFECT_TRAP, 0);
    case 0xe8:
        return with_effect(EFFECT_CALL, fields->immediate);
    case 0xe9:
    case 0xeb:
        return with_effect(EFFECT_JUMP, fields->immediate);
    case 0xff:
        return classify_indirect(fields);
    default:
        return classify_write(fields);
    }
}

static struct instruction classify(const struct fields *fields)
{
    if (fields->is_vector || fields->map > MAP_0F)
        return with_effect(EFFECT_NONE, 0);
    if (fields->map == MAP_PLAIN)
        return classify_plain(fields);
    if ((fields->opcode & 0xf0) == 0x80)
        return with_effect(EFFECT_BRANCH, fields->immediate);
    if (fields->opcode == 0x0b || fields->opcode == 0xb9 || fields->opcode == 0xff)
        return with_effect(EFFECT_TRAP, 0);
    return classify_write(fields);
}

bool instruction_decode(struct cursor bytes, bool narrow, struct instruction *instruction)
{
    size_t available = MIN(cursor_left(&bytes), MAX_LENGTH);
    bytes = cursor_slice(&bytes, available);
    struct fields fields = {narrow, .reg = REGISTER_COUNT, .direct = REGISTER_COUNT,
                            .base = REGISTER_COUNT};
    read_opcode(&bytes, &fields);
    char shape = shape_of(&fields);
    if (shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't')
        read_modrm(&bytes, &fields);
    unsigned width = immediate_bytes(&fields, shape);
    if (width)
        fields.immediate = read_signed(&bytes, width);
    *instruction = classify(&fields);
    instruction->adds_registers = fields.map == MAP_PLAIN && (fields.opcode | 2) == 0x03;
    instruction->length = (unsigned)(available - cursor_left(&bytes));
    return !bytes.failed && shape != 'x';
}
