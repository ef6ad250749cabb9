/* A growing run of bytes or text. A zeroed buffer is empty and ready. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct buffer {
    ARRAY_OF(char);
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

static inline void buffer_add_byte(struct buffer *buffer, unsigned byte)
{
    array_push(buffer, (char)byte);
}

/* Unsigned LEB128; cursor_varint reads it. */
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
    array_reserve(buffer, buffer->count + 10);
    char *next = buffer->items + buffer->count;
    for (; value >= 0x80; value >>= 7)
        *next++ = (char)(value | 0x80);
    *next++ = (char)value;
    buffer->count = (size_t)(next - buffer->items);
}

/* A varint with the sign in its lowest bit; cursor_zigzag reads it. */
static inline void buffer_add_zigzag(struct buffer *buffer, int64_t value)
{
    buffer_add_varint(buffer, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

/* The contents as a terminated string, valid until the buffer next changes. */
char *buffer_text(struct buffer *buffer);
/* The same, handed over to the caller; the buffer is left empty. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
