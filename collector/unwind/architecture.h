/* What the collector knows of the processor that it was built for. It follows only programs of that
 * processor, whereas the analyzer reads the binaries of all.
 *
 * To port hotspan to ARCH, which is Meson's name for the CPU family:
 *  1. unwind/ARCH.h: the constants that a walk needs for every frame. Include it in registers.h.
 *  2. unwind/ARCH.c: the table below.
 *  3. unwind/ARCH_instruction.c implements instruction.h; ARCH_idioms.c, ARCH_inference.c and
 *     ARCH_frame_depth.c implement machine_code.h.
 *  4. sampler/perf/ARCH_syscall_sites.c and sampler/ptrace/ARCH_stopped_thread.c. If the latter
 *     finishes no calls, the ptrace sampler finds that out and asks for --yes.
 *  5. timer_ring/tsc.h and libhotspan/monitor/context_pc.h: a few lines each.
 *  6. In the analyzer, symbols/processor_ARCH.c and a row in views/code/disassembler.c.
 *  7. A guest in tests/guests, and the assembly in tests/workloads/stacks/frames.c. */
#pragma once

#include "unwind/registers.h"

enum { SYSCALL_ARGUMENT_COUNT = 6 };

struct architecture {
    uint16_t elf_machine;
    uint16_t narrow_elf_machine; /* of the 32-bit programs that can be followed too, or EM_NONE */
    /* The registers that a callee may have to preserve, the frame pointer first. */
    uint8_t preserved[PRESERVED_COUNT];

    uint8_t syscall_arguments[SYSCALL_ARGUMENT_COUNT];
    uint8_t syscall_bytes; /* of the instruction */
    /* How far before that instruction a breakpoint must lie to show that a call is entered. */
    uint8_t syscall_breakpoint_lead;

    /* The bits of sample_regs_user, and the registers that they stand for, the lowest first. */
    uint64_t perf_mask;
    uint8_t perf_order[REGISTER_COUNT];

    /* Where a signal's trampoline has the interrupted registers, above its stack pointer. */
    uint16_t signal_offset;
    uint8_t signal_order[REGISTER_COUNT];
};

extern const struct architecture architecture;

/* The register that a DWARF number means, or REGISTER_COUNT if it is none that we follow. */
unsigned register_from_dwarf(uint64_t number, bool narrow);
