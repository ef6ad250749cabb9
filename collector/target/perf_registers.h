/* The user registers that a perf_event sample must carry for its stack to be followed. */
#pragma once

#include "base/cursor.h"
#include "unwind/architecture.h"

/* Reads the PERF_SAMPLE_REGS_USER part of a sample: the ABI word and the values after it. */
void perf_registers_read(struct cursor *sample, struct registers *registers);
