#include "base/cursor.h"

int64_t cursor_sleb128(struct cursor *cursor)
{
    const uint8_t *start = cursor->next;
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (size_t)(cursor->next - start);
    if (!cursor->failed && bits < 64 && (value >> (bits - 1)) & 1)
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

const char *cursor_string(struct cursor *cursor)
{
    size_t length = strnlen((const char *)cursor->next, cursor_left(cursor));
    const uint8_t *text = cursor_bytes(cursor, length + 1);
    return text ? (const char *)text : "";
}
