#include <elf.h>

#include "unwind/architecture.h"

#define IN_ORDER                                                                                  \
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, \
        26, 27, 28, REGISTER_FP, REGISTER_LINK, REGISTER_SP, REGISTER_IP

const struct architecture architecture = {
    .elf_machine = EM_AARCH64,
    .narrow_elf_machine = EM_NONE,
    .preserved = {REGISTER_FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28},
    .syscall_arguments = {0, 1, 2, 3, 4, 5},
    .syscall_bytes = 4,
    /* The kernel single-steps a thread past a breakpoint. If that step is a system call, it takes
     * it for a debugger's and sends the thread SIGTRAP. */
    .syscall_breakpoint_lead = 4,
    .perf_mask = REGISTERS_ALL,
    .perf_order = {IN_ORDER},
    .signal_offset = 128 + 176 + 8, /* a siginfo_t, the head of a ucontext_t, the fault address */
    .signal_order = {IN_ORDER},
};

unsigned register_from_dwarf(uint64_t number, bool narrow)
{
    return !narrow && number < REGISTER_COUNT ? (unsigned)number : REGISTER_COUNT;
}
