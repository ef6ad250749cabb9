/* The part of a thread's stack that a walk may read. */
#pragma once

#include "base/cursor.h"

struct stack_copy {
    uint64_t address;
    const uint8_t *bytes;
    size_t length;
    /* May be NULL. For a thread that stands still: tries to raise `length` to `wanted`, and may
     * move `bytes`. */
    void (*extend)(struct stack_copy *stack, uint64_t wanted);
    void *context;
    bool exhausted; /* `extend` has met the end of the stack */
};

/* Only for a copy that can be extended. */
static inline void stack_copy_restart(struct stack_copy *stack, uint64_t address)
{
    stack->address = address;
    stack->length = 0;
    stack->exhausted = false;
}

static inline bool stack_copy_read(struct stack_copy *stack, uint64_t address, unsigned width,
                                   uint64_t *value)
{
    uint64_t offset = address - stack->address;
    if (offset > UINT32_MAX)
        return false;
    if (offset + width > stack->length && stack->extend && !stack->exhausted)
        stack->extend(stack, offset + width);
    if (offset + width > stack->length)
        return false;
    struct cursor bytes = {stack->bytes + offset, stack->bytes + offset + width};
    *value = width == 8 ? cursor_u64(&bytes) : cursor_unsigned(&bytes, width);
    return !bytes.failed;
}
