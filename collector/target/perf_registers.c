#include "target/perf_registers.h"

#include <linux/perf_event.h>

void perf_registers_read(struct cursor *sample, struct registers *registers)
{
    uint64_t abi = cursor_u64(sample);
    *registers = (struct registers){.narrow = abi == PERF_SAMPLE_REGS_ABI_32};
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    uint64_t width_mask = registers->narrow ? UINT32_MAX : UINT64_MAX;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers->values[architecture.perf_order[i]] = cursor_u64(sample) & width_mask;
    registers->known = sample->failed ? 0 : REGISTERS_ALL;
}
