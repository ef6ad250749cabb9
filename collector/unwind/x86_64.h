/* The register numbers of the x86-64 psABI, which also serve for 32-bit code.
 * Include unwind/registers.h, not this file. */
#pragma once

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
    REGISTER_LINK = REGISTER_IP,   /* there is none, and the code that names it never runs */
    REGISTER_RESULT = REGISTER_AX, /* of a system call */
};

enum { PRESERVED_COUNT = 8, HAS_LINK_REGISTER = 0 };

typedef int8_t step_slot;
enum { STEP_SLOT_LOST = INT8_MAX };

static inline uint64_t return_address_strip(uint64_t address)
{
    return address;
}

/* The register that a number in an instruction's encoding means, from 0 to 15. */
unsigned register_from_encoding(unsigned number);
