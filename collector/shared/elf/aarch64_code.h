/* The encodings of AArch64 instructions that both the unwinder and the naming of stubs read. */
#pragma once

#include "elf/module.h"

enum { A64_BYTES = 4 };
#define A64_SYSTEM_CALL 0xd4000001U /* svc #0 */

static inline uint32_t a64_field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((1U << width) - 1);
}

static inline int64_t a64_signed_field(uint32_t word, unsigned low, unsigned width)
{
    int64_t sign = INT64_C(1) << (width - 1);
    return (a64_field(word, low, width) ^ sign) - sign;
}

/* 0, which is no instruction, if it cannot be read. */
static inline uint32_t a64_word_at(const struct module *module, uint64_t address)
{
    uint8_t scratch[A64_BYTES];
    struct cursor bytes = module_view(module, address, scratch, sizeof scratch);
    return cursor_u32(&bytes);
}

/* The slot that a PLT stub at `address` jumps through, or 0 if `code` begins with no stub. */
static inline uint64_t a64_stub_slot(struct cursor code, uint64_t address)
{
    uint32_t page = cursor_u32(&code);
    if (page == 0xd503245f) { /* bti c */
        page = cursor_u32(&code);
        address += A64_BYTES;
    }
    uint32_t load = cursor_u32(&code);
    /* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    int64_t pages = a64_signed_field(page, 5, 19) * 4 + a64_field(page, 29, 2);
    return ((address >> 12) + (uint64_t)pages) * 4096 + (uint64_t)a64_field(load, 10, 12) * 8;
}
