/* What naming needs to know of a binary's machine code: where its calls and jumps lead, and the
 * shape of its PLT stubs. The binary chooses the table, so any machine reads any experiment.
 * collector/unwind/architecture.h has the checklist for adding one. */
#pragma once

#include "base/id_map.h"
#include "symbols/elf_file.h"
#include "symbols/range_map.h"

enum { PROCESSOR_LONGEST_THUNK_BYTES = 9 };

struct stub_code {
    struct address_range range;
    uint64_t slot;   /* of the global offset table, which it jumps through; or 0 */
    uint32_t number; /* otherwise, its place in .rela.plt; or NO_ID */
};

struct processor {
    /* The relocations that put a function's address in a slot. */
    uint32_t jump_slot, global_data, indirect;
    /* The stub around `address`, which is in that section of stubs. */
    struct stub_code (*read_stub)(const struct elf_file *file, struct address_range section,
                                  uint64_t address);
    /* Where the function at `address` jumps, if that is the first thing that it does; or 0. */
    uint64_t (*thunk_target)(const struct elf_file *file, uint64_t address);
    /* What the call that returns to `address` calls, or the slot that it calls through; or 0. */
    uint64_t (*call_target)(const struct elf_file *file, uint64_t address);
    /* Adds, as keys, the addresses in `code` that it calls. A few may be false. */
    void (*add_inner_calls)(const struct elf_file *file, struct address_range code,
                            struct id_map *targets);
};

extern const struct processor processor_x86_64, processor_aarch64;

/* NULL for a file of any other processor. */
static inline const struct processor *processor_of(const struct elf_file *file)
{
    switch (file->header.e_machine) {
    case EM_X86_64:
    case EM_386:
        return &processor_x86_64;
    case EM_AARCH64:
        return &processor_aarch64;
    default:
        return NULL;
    }
}
