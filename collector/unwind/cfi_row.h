/* Runs a frame description's program to get the rules that hold at one address. */
#pragma once

#include "elf/cfi_entry.h"
#include "unwind/architecture.h"

enum cfi_rule_kind {
    CFI_SAME = 0,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* saved at the CFA plus `value` */
    CFI_IS_OFFSET,     /* is the CFA plus `value` */
    CFI_IS_REGISTER,   /* is register `base` plus `value` */
    CFI_AT_EXPRESSION, /* the expression is `length` bytes at the address `value` */
    CFI_IS_EXPRESSION,
};

struct cfi_rule {
    uint8_t kind;
    uint8_t base;
    uint32_t length;
    uint64_t value; /* offsets are in two's complement */
};

/* The CFA, or canonical frame address, is the stack pointer's value before the call. */
struct cfi_row {
    struct cfi_rule cfa;
    struct cfi_rule registers[REGISTER_COUNT]; /* the return address is under REGISTER_IP */
    struct module_range code;                  /* over which the row holds */
};

bool cfi_row_at(const struct module *module, const struct cfi_description *description,
                uint64_t address, struct cfi_row *row);
