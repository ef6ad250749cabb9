#include "views/code/disassembler.h"

#include "base/memory.h"
#include "views/code/disassembler_config.h"

#ifdef LLVM_LIBRARY
#include <elf.h>
#include <llvm-c/Disassembler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/optional_library.h"

struct instruction_set {
    unsigned machine;
    const char *target, *triple, *features;
    const char *comment; /* how one begins */
    unsigned unit_bytes; /* of which every instruction has a whole number */
    void (*find_target)(uint64_t end, struct disassembled *instruction);
};

struct disassembler {
    const struct instruction_set *set;
    typeof(LLVMCreateDisasmCPUFeatures) *create;
    typeof(LLVMSetDisasmOptions) *set_options;
    typeof(LLVMDisasmInstruction) *decode;
    typeof(LLVMDisasmDispose) *dispose;
    LLVMDisasmContextRef context;
};

/* LLVM gives a branch's distance from the instruction's `end`. People need its address. */
static void find_x86_target(uint64_t end, struct disassembled *instruction)
{
    char *text = instruction->text, *last = strrchr(text, ' '), *rest;
    const char *relative = strstr(text, "(%rip)");
    if (relative) {
        while (relative > text && !strchr(" *:", relative[-1]))
            relative--;
        instruction->use = OPERAND_MEMORY;
        instruction->target = end + strtoull(relative, NULL, 16);
        return;
    }
    if (!last || !(strchr(text, 'j') || strstr(text, "call") || strstr(text, "loop") ||
                   strstr(text, "xbegin")))
        return;
    uint64_t distance = strtoull(++last, &rest, 16);
    if (rest == last || *rest)
        return;
    instruction->use = OPERAND_BRANCH;
    instruction->target = end + distance;
    snprintf(last, sizeof instruction->text - (size_t)(last - text), "%#jx",
             (uintmax_t)instruction->target);
}

static bool is_one_of(const char *text, const char *mnemonics)
{
    char word[16];
    snprintf(word, sizeof word, " %.*s ", (int)MIN(strcspn(text, " ."), 8), text);
    return strstr(mnemonics, word);
}

/* Here the distance is from the instruction's start or, for adrp, from that of its page. */
static void find_aarch64_target(uint64_t end, struct disassembled *instruction)
{
    char *text = instruction->text, *last = strrchr(text, '#');
    bool branches = is_one_of(text, " b bl cbz cbnz tbz tbnz ");
    if (!last || strchr(text, '[') || !(branches || is_one_of(text, " adr adrp ldr ldrsw ")))
        return;
    bool of_page = is_one_of(text, " adrp ");
    instruction->use = branches ? OPERAND_BRANCH : of_page ? OPERAND_NONE : OPERAND_MEMORY;
    instruction->target =
        ((end - 4) & (of_page ? ~UINT64_C(4095) : UINT64_MAX)) + strtoull(last + 1, NULL, 0);
    snprintf(last, sizeof instruction->text - (size_t)(last - text), "%#jx",
             (uintmax_t)instruction->target);
}

static const struct instruction_set instruction_sets[] = {
    {EM_X86_64, "X86", "x86_64-linux-gnu", "", " #", 1, find_x86_target},
    {EM_386, "X86", "i386-linux-gnu", "", " #", 1, find_x86_target},
    {EM_AARCH64, "AArch64", "aarch64-linux-gnu",
     "+v8.7a,+fp16fml,+mte,+rand,+sve2-aes,+sve2-bitperm,+sve2-sha3,+sve2-sm4", "//", 4,
     find_aarch64_target},
};

/* llvm-c/Target.h has these only for the targets of one build of LLVM. */
#define DECLARE(target)                                                                    \
    void LLVMInitialize##target##TargetInfo(void), LLVMInitialize##target##TargetMC(void), \
        LLVMInitialize##target##Disassembler(void)
DECLARE(X86);
DECLARE(AArch64);
#undef DECLARE

static bool call(void (*function)(void))
{
    if (function)
        function();
    return function;
}

static bool initialize(void *library, const char *target)
{
#define CALL(name) call(optional_library_function(library, LLVMInitialize##name))
#define INITIALIZE(name)                                                             \
    (strcmp(target, #name) == 0 && CALL(name##TargetInfo) && CALL(name##TargetMC) && \
     CALL(name##Disassembler))
    return INITIALIZE(X86) || INITIALIZE(AArch64);
#undef INITIALIZE
#undef CALL
}

/* It takes tens of milliseconds to load, which every other view would pay too. It stays loaded. */
static bool load_llvm(struct disassembler *disassembler)
{
    void *library = optional_library_open(LLVM_LIBRARY);
#define LOAD(member, name) (disassembler->member = optional_library_function(library, name))
    return library && LOAD(create, LLVMCreateDisasmCPUFeatures) &&
           LOAD(set_options, LLVMSetDisasmOptions) && LOAD(decode, LLVMDisasmInstruction) &&
           LOAD(dispose, LLVMDisasmDispose) && initialize(library, disassembler->set->target);
#undef LOAD
}

struct disassembler *disassembler_create(unsigned machine, struct error *error)
{
    struct disassembler loaded = {0};
    for (size_t i = 0; i < COUNT_OF(instruction_sets); i++)
        if (instruction_sets[i].machine == machine)
            loaded.set = &instruction_sets[i];
    if (!loaded.set) {
        error_set(error, "only x86 and AArch64 code can be disassembled");
        return NULL;
    }
    if (!load_llvm(&loaded) ||
        !(loaded.context =
              loaded.create(loaded.set->triple, "", loaded.set->features, NULL, 0, NULL, NULL))) {
        error_set(error, "cannot load the disassembler; install " LLVM_LIBRARY
                         " (on Debian, the package libllvm" LLVM_MAJOR_VERSION ")");
        return NULL;
    }
    loaded.set_options(loaded.context, LLVMDisassembler_Option_PrintImmHex);
    return memory_copy(&loaded, sizeof loaded);
}

void disassembler_destroy(struct disassembler *disassembler)
{
    if (disassembler)
        disassembler->dispose(disassembler->context);
    free(disassembler);
}

/* LLVM parts prefixes, mnemonic and operands with tabs or newlines, and may add a comment. */
static void append_words(const struct instruction_set *set, char *printed, char *text, size_t size)
{
    char *comment = strstr(printed, set->comment);
    if (comment)
        *comment = '\0';
    for (char *word, *rest = printed; (word = strsep(&rest, "\t\n"));) {
        size_t length = strlen(text);
        if (*word)
            snprintf(text + length, size - length, "%*s%s", length ? MAX(8 - (int)length, 1) : 0,
                     "", word);
    }
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
}

void disassembler_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t length,
                         uint64_t address, struct disassembled *instruction)
{
    *instruction = (struct disassembled){0};
    char printed[sizeof instruction->text];
    size_t done = 0, part;
    /* It takes a `lock` prefix for an instruction. */
    do {
        part = disassembler->decode(disassembler->context, (uint8_t *)bytes + done, length - done,
                                    address + done, printed, sizeof printed);
        if (part)
            append_words(disassembler->set, printed, instruction->text, sizeof instruction->text);
        done += part;
    } while (part && done < length && strcmp(instruction->text, "lock") == 0);
    instruction->length_bytes = done ? done : MIN(disassembler->set->unit_bytes, length);
    if (done) {
        disassembler->set->find_target(address + done, instruction);
        return;
    }
    char *next = stpcpy(instruction->text, ".byte   ");
    for (size_t i = 0; i < instruction->length_bytes; i++)
        next += snprintf(next, sizeof ",0x00", "%s0x%02x", i ? "," : "", bytes[i]);
}
#else
struct disassembler *disassembler_create(unsigned machine, struct error *error)
{
    (void)machine;
    error_set(error, "hotspan was built without a disassembler; build it with LLVM");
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
