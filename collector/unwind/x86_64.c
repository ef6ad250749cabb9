#include <elf.h>

#include "unwind/architecture.h"

const struct architecture architecture = {
    .elf_machine = EM_X86_64,
    .narrow_elf_machine = EM_386,
    .preserved = {REGISTER_FP, REGISTER_BX, 12, 13, 14, 15, REGISTER_SI, REGISTER_DI},
    .syscall_arguments = {REGISTER_DI, REGISTER_SI, REGISTER_DX, 10, 8, 9},
    .syscall_bytes = 2,
    .syscall_breakpoint_lead = 0,
    .perf_mask = 0xff01ff, /* not the flags and the segments */
    .perf_order = {REGISTER_AX, REGISTER_BX, REGISTER_CX, REGISTER_DX, REGISTER_SI, REGISTER_DI,
                   REGISTER_FP, REGISTER_SP, REGISTER_IP, 8, 9, 10, 11, 12, 13, 14, 15},
    .signal_offset = 40, /* the head of a ucontext_t */
    .signal_order = {8, 9, 10, 11, 12, 13, 14, 15, REGISTER_DI, REGISTER_SI, REGISTER_FP,
                     REGISTER_BX, REGISTER_DX, REGISTER_AX, REGISTER_CX, REGISTER_SP, REGISTER_IP},
};

unsigned register_from_encoding(unsigned number)
{
    static const uint8_t low[] = {REGISTER_AX, REGISTER_CX, REGISTER_DX, REGISTER_BX,
                                  REGISTER_SP, REGISTER_FP, REGISTER_SI, REGISTER_DI};
    return number < sizeof low ? low[number] : number;
}

unsigned register_from_dwarf(uint64_t number, bool narrow)
{
    if (!narrow)
        return number < REGISTER_COUNT ? (unsigned)number : REGISTER_COUNT;
    /* The i386 psABI numbers the registers as the instructions do. */
    if (number < 8)
        return register_from_encoding((unsigned)number);
    return number == 8 ? REGISTER_IP : REGISTER_COUNT;
}
