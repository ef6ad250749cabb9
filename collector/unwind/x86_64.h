/* The register numbers of the x86-64 psABI, which also serve for 32-bit code.
 * Include unwind/registers.h, not this file. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    REGISTER_AX = 0,
    REGISTER_DX = 1,
    REGISTER_CX = 2,
    REGISTER_BX = 3,
    REGISTER_SI = 4,
    REGISTER_DI = 5,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_R8 = 8, /* r9 to r15 follow */
    REGISTER_IP = 16,
    REGISTER_COUNT = 17,
    REGISTER_RESULT = REGISTER_AX, /* of a system call */
};

enum { ELF_MACHINE = EM_X86_64, ELF_MACHINE_NARROW = EM_386 };

/* The registers that a callee may have to preserve, the frame pointer first. */
enum { PRESERVED_COUNT = 8 };
extern const uint8_t preserved_registers[PRESERVED_COUNT];

/* The register that a DWARF number means, or REGISTER_COUNT if it is none that we follow. */
unsigned register_from_dwarf(uint64_t number, bool narrow);
/* The same for the number in an instruction's encoding, 0 to 15. */
unsigned register_from_encoding(unsigned number);
