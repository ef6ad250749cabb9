/* The part of a thread's stack that a walk may read. */
#pragma once

#include "base/cursor.h"

struct stack_copy {
    uint64_t address; /* the stack pointer */
    const uint8_t *bytes;
    size_t length;
    /* May be NULL. Gives what lay beyond the copy at the same instant, if that is known. */
    bool (*read_beyond)(void *context, uint64_t address, void *out, size_t length);
    void *context;
};

/* A signal's handler may have had a stack of its own, so the interrupted frame can lie anywhere. */
static inline void stack_copy_move_to(struct stack_copy *stack, uint64_t stack_pointer)
{
    if (stack_pointer - stack->address >= stack->length) {
        stack->address = stack_pointer;
        stack->length = 0;
    }
}

static inline bool stack_copy_read(struct stack_copy *stack, uint64_t address, unsigned width,
                                   uint64_t *value)
{
    uint64_t offset = address - stack->address;
    uint8_t beyond[sizeof *value];
    const uint8_t *from = beyond;
    if (offset > UINT32_MAX || width > sizeof beyond)
        return false;
    if (offset + width <= stack->length)
        from = stack->bytes + offset;
    else if (!stack->read_beyond || !stack->read_beyond(stack->context, address, beyond, width))
        return false;
    struct cursor bytes = {from, from + width};
    *value = width == 8 ? cursor_u64(&bytes) : cursor_unsigned(&bytes, width);
    return !bytes.failed;
}
