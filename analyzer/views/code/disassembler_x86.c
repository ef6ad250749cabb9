#include "views/code/disassembler.h"

#include "base/memory.h"
#include "views/code/disassembler_config.h"

#ifdef HAVE_CAPSTONE
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>

#include "base/cursor.h"

struct disassembler {
    void *library;
    typeof(cs_open) *open;
    typeof(cs_close) *close;
    typeof(cs_option) *option;
    typeof(cs_disasm) *disasm;
    typeof(cs_free) *free;
    csh handle;
};

/* Its tables take several milliseconds to relocate, which every other view would pay too. */
static bool load_capstone(struct disassembler *disassembler, struct error *error)
{
    char *name = memory_format("libcapstone.so.%d", CS_API_MAJOR);
    void *library = disassembler->library = dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    free(name);
#define LOAD(member) (disassembler->member = (typeof(cs_##member) *)dlsym(library, "cs_" #member))
    if (library && LOAD(open) && LOAD(close) && LOAD(option) && LOAD(disasm) && LOAD(free))
        return true;
#undef LOAD
    return error_set(error, "cannot load the disassembler (%s); install Capstone %d", dlerror(),
                     CS_API_MAJOR);
}

static bool start_capstone(struct disassembler *disassembler, unsigned machine, struct error *error)
{
    if (machine != EM_X86_64 && machine != EM_386)
        return error_set(error, "only x86 code can be disassembled");
    if (disassembler->open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64,
                           &disassembler->handle) != CS_ERR_OK)
        return error_set(error, "this Capstone was built without x86; install one that has it");
    /* As objdump, gdb and perf write it. */
    disassembler->option(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    return true;
}

struct disassembler *disassembler_create(unsigned machine, struct error *error)
{
    struct disassembler *disassembler = memory_zeroed(1, sizeof *disassembler);
    if (load_capstone(disassembler, error) && start_capstone(disassembler, machine, error))
        return disassembler;
    disassembler_destroy(disassembler);
    return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
    if (disassembler && disassembler->handle)
        disassembler->close(&disassembler->handle);
    if (disassembler && disassembler->library)
        dlclose(disassembler->library);
    free(disassembler);
}

static void skip_memory_operand(struct cursor *code)
{
    unsigned modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;
    if (mode != 3 && base == 4)
        base = cursor_u8(code) & 7;
    cursor_bytes(code, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

/* Capstone lacks many AVX-512 instructions, among them those of the C library's hottest loops.
 * Their encoding is regular enough to step over, so that what follows is still right. */
static size_t vector_instruction_length(const uint8_t *bytes, size_t length)
{
    enum { EVEX = 0x62, LONG_VEX = 0xc4, SHORT_VEX = 0xc5 };
    struct cursor code = cursor_over(bytes, length);
    unsigned prefix = cursor_u8(&code), payload = cursor_u8(&code);
    if (prefix != EVEX && prefix != LONG_VEX && prefix != SHORT_VEX)
        return 0;
    unsigned map = prefix == SHORT_VEX ? 1 : payload & 7;
    cursor_bytes(&code, prefix == EVEX ? 2 : prefix == LONG_VEX ? 1 : 0);
    unsigned opcode = cursor_u8(&code);
    if (map != 1 || opcode != 0x77) /* vzeroupper and vzeroall have no operands */
        skip_memory_operand(&code);
    bool has_immediate = map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
                                                   (opcode >= 0xc4 && opcode <= 0xc6)));
    cursor_bytes(&code, has_immediate);
    return code.failed ? 0 : (size_t)(code.next - bytes);
}

static void describe_as_data(const uint8_t *bytes, size_t length, struct disassembled *instruction)
{
    *instruction = (struct disassembled){.length_bytes = length};
    char *next = stpcpy(instruction->text, ".byte   ");
    for (size_t i = 0; i < length; i++)
        next += snprintf(next, sizeof ",0x00", "%s0x%02x", i ? "," : "", bytes[i]);
}

static void find_target(const cs_insn *decoded, struct disassembled *instruction)
{
    const char *operands = decoded->op_str, *relative = strstr(operands, "(%rip)");
    char *end;
    uint64_t number = strtoull(operands, &end, 16);
    if (relative) {
        while (relative > operands && !strchr(" *:", relative[-1]))
            relative--;
        instruction->use = OPERAND_MEMORY;
        instruction->target = decoded->address + decoded->size + strtoull(relative, NULL, 16);
    } else if (end != operands && !*end &&
               (strchr(decoded->mnemonic, 'j') || strstr(decoded->mnemonic, "call"))) {
        instruction->use = OPERAND_BRANCH;
        instruction->target = number;
    }
}

void disassembler_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t length,
                         uint64_t address, struct disassembled *instruction)
{
    size_t vector_length = vector_instruction_length(bytes, length);
    cs_insn *decoded = NULL;
    size_t count = disassembler->disasm(disassembler->handle, bytes, length, address, 1, &decoded);
    if (count && (!vector_length || decoded->size == vector_length)) {
        *instruction = (struct disassembled){.length_bytes = decoded->size};
        snprintf(instruction->text, sizeof instruction->text, decoded->op_str[0] ? "%-7s %s" : "%s",
                 decoded->mnemonic, decoded->op_str);
        find_target(decoded, instruction);
    } else {
        describe_as_data(bytes, vector_length ? vector_length : 1, instruction);
    }
    if (count)
        disassembler->free(decoded, count);
}
#else
struct disassembler *disassembler_create(unsigned machine, struct error *error)
{
    (void)machine;
    error_set(error, "hotspan was built without a disassembler; build it with Capstone");
    return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
    (void)disassembler;
}

void disassembler_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t length,
                         uint64_t address, struct disassembled *instruction)
{
    (void)disassembler, (void)bytes, (void)length, (void)address;
    *instruction = (struct disassembled){.length_bytes = 1};
}
#endif
