/* Machine code as text, through LLVM's disassembler, which is loaded when it is first needed.
 * Unlike the smaller libraries, it knows all of AVX-512, writes what objdump does, and has other
 * processors too. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum operand_use {
    OPERAND_NONE,
    OPERAND_BRANCH, /* `target` is called or jumped to */
    OPERAND_MEMORY, /* `target` is read or written, or its address taken */
};

struct disassembled {
    size_t length_bytes; /* at least 1 */
    char text[224];
    enum operand_use use;
    uint64_t target;
};

/* `machine` is ELF's EM_ number. */
struct disassembler *disassembler_create(unsigned machine, struct error *error);
void disassembler_destroy(struct disassembler *disassembler);

/* Decodes the first of `length` bytes, at least 1. What is not understood comes back as data. */
void disassembler_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t length,
                         uint64_t address, struct disassembled *instruction);
