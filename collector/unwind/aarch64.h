/* The register numbers of DWARF for AArch64. Include unwind/registers.h, not this file. */
#pragma once

#include <stdint.h>

enum {
    REGISTER_FP = 29,
    REGISTER_LINK = 30,
    REGISTER_SP = 31,
    REGISTER_IP = 32,
    REGISTER_COUNT = 33,
    REGISTER_RESULT = 0, /* of a system call */
};

enum { PRESERVED_COUNT = 11, HAS_LINK_REGISTER = 1 };

/* GCC saves registers at the far end of a frame. */
typedef int16_t step_slot;
enum { STEP_SLOT_LOST = INT16_MAX };

/* Pointer authentication keeps a signature in the upper bits. The instruction is xpaclri, which
 * knows how many they are, and does nothing on a processor that lacks the feature. */
static inline uint64_t return_address_strip(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}
