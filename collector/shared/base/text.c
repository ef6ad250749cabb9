#include "base/text.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

size_t text_decode(const char *text, uint32_t *code_point)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < lowest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

static bool steers_terminal(uint32_t code_point)
{
    return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

void text_add_printable(struct buffer *out, const char *text)
{
    while (*text) {
        uint32_t code_point;
        size_t length = text_decode(text, &code_point);
        if (length && !steers_terminal(code_point))
            buffer_add(out, text, length);
        else if (*text == '\n' || *text == '\t')
            buffer_add_text(out, *text == '\n' ? "\\n" : "\\t");
        else
            buffer_format(out, length > 1 ? "\\u%04x" : "\\x%02x", code_point);
        text += length ? length : 1;
    }
}

void text_notice(const char *program, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    struct buffer out = {0};
    buffer_format(&out, "%s: ", program);
    for (char *rest = message; rest;) {
        text_add_printable(&out, strsep(&rest, "\n"));
        buffer_add_text(&out, rest ? "\n  " : "\n");
    }
    fputs(buffer_text(&out), stderr);
    buffer_free(&out);
}

bool text_wants_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(refusal && *refusal) && terminal &&
           strcmp(terminal, "dumb") != 0;
}
