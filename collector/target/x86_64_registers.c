/* The forms in which the kernel hands over an x86-64 thread's registers. */
#include <asm/perf_regs.h>
#include <linux/perf_event.h>

#include "base/memory.h"
#include "target/perf_registers.h"
#include "target/syscall_text.h"

/* A sample lists them in this order, which is that of their bits. */
static const struct {
    uint8_t bit;
    uint8_t number;
} sampled[] = {
    {PERF_REG_X86_AX, REGISTER_AX}, {PERF_REG_X86_BX, REGISTER_BX}, {PERF_REG_X86_CX, REGISTER_CX},
    {PERF_REG_X86_DX, REGISTER_DX}, {PERF_REG_X86_SI, REGISTER_SI}, {PERF_REG_X86_DI, REGISTER_DI},
    {PERF_REG_X86_BP, REGISTER_FP}, {PERF_REG_X86_SP, REGISTER_SP}, {PERF_REG_X86_IP, REGISTER_IP},
    {PERF_REG_X86_R8, 8},           {PERF_REG_X86_R9, 9},           {PERF_REG_X86_R10, 10},
    {PERF_REG_X86_R11, 11},         {PERF_REG_X86_R12, 12},         {PERF_REG_X86_R13, 13},
    {PERF_REG_X86_R14, 14},         {PERF_REG_X86_R15, 15},
};

const uint8_t syscall_argument_registers[SYSCALL_ARGUMENT_COUNT] = {
    REGISTER_DI, REGISTER_SI, REGISTER_DX, 10, 8, 9,
};

uint64_t perf_registers_mask(void)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < COUNT_OF(sampled); i++)
        mask |= UINT64_C(1) << sampled[i].bit;
    return mask;
}

void perf_registers_read(struct cursor *sample, struct registers *registers)
{
    uint64_t abi = cursor_u64(sample);
    *registers = (struct registers){.narrow = abi == PERF_SAMPLE_REGS_ABI_32};
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    uint64_t width_mask = registers->narrow ? UINT32_MAX : UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(sampled); i++)
        registers->values[sampled[i].number] = cursor_u64(sample) & width_mask;
    registers->known = sample->failed ? 0 : REGISTERS_ALL;
}
