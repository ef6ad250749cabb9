/* The one way to parse outside bytes. A read past the end gives zeros and sets `failed`, which
 * stays set, so a parser reads a whole record and checks once. Numbers are little-endian. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t length)
{
    const uint8_t *start = bytes ? bytes : (const void *)"";
    return (struct cursor){.next = start, .end = start + (bytes ? length : 0)};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->next);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->next = cursor->end;
    cursor->failed = true;
}

/* Steps over `length` bytes and returns where they begin, or NULL. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t length)
{
    if (length > cursor_left(cursor)) {
        cursor_fail(cursor);
        return NULL;
    }
    cursor->next += length;
    return cursor->next - length;
}

/* The next `length` bytes as a cursor of their own; both fail if there are fewer. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t length)
{
    struct cursor slice = cursor_over(cursor_bytes(cursor, length), length);
    slice.failed = cursor->failed;
    return slice;
}

/* A number of 1 to 8 bytes. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t width)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_bytes(cursor, width <= sizeof value ? width : UINT64_MAX);
    if (bytes && width <= sizeof value)
        memcpy(&value, bytes, width);
    return le64toh(value);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_unsigned(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        uint8_t byte = *cursor->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* A varint with the sign in its lowest bit. */
static inline int64_t cursor_zigzag(struct cursor *cursor)
{
    uint64_t value = cursor_varint(cursor);
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Signed LEB128, as in DWARF. */
int64_t cursor_sleb128(struct cursor *cursor);
/* A NUL-terminated string in place; "" on failure. */
const char *cursor_string(struct cursor *cursor);
