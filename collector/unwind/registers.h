/* A thread's registers, numbered as the architecture's DWARF numbers them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include "unwind/x86_64.h"
#elif defined(__aarch64__)
#include "unwind/aarch64.h"
#else
#error "see unwind/architecture.h for how to port hotspan"
#endif

#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define REGISTERS_ALL (REGISTER_BIT(REGISTER_COUNT) - 1)

/* A zeroed set knows no register. */
struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; /* a REGISTER_BIT for each value that is meaningful */
    bool narrow;    /* the thread runs 32-bit code */
};
