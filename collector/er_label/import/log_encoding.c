#include "er_label/import/log_encoding.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "base/text.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

struct signature {
    const char *bytes;
    size_t length;
    const char *meaning;
};

static const struct signature encodings[] = {
    {SIGNATURE("\xff\xfe\0\0"), "UTF-32LE"},
    {SIGNATURE("\0\0\xfe\xff"), "UTF-32BE"},
    {SIGNATURE("\xff\xfe"), "UTF-16LE"},
    {SIGNATURE("\xfe\xff"), "UTF-16BE"},
};

static const struct signature containers[] = {
    {SIGNATURE("\x1f\x8b"), "it is compressed; pipe it through zcat into --import -"},
    {SIGNATURE("\x28\xb5\x2f\xfd"), "it is compressed; pipe it through zstdcat into --import -"},
    {SIGNATURE("PK\3\4"), "it is a workbook or a zip archive; save the table as CSV"},
    {SIGNATURE("\xd0\xcf\x11\xe0"), "it is a workbook; save the table as CSV"},
};

static const char *recognise(const struct signature *signatures, size_t count, const char *bytes,
                             size_t length)
{
    for (size_t i = 0; i < count; i++)
        if (length >= signatures[i].length &&
            memcmp(bytes, signatures[i].bytes, signatures[i].length) == 0)
            return signatures[i].meaning;
    return NULL;
}

/* A table is mostly digits and Latin letters, so in UTF-16 every other byte is zero. */
static const char *unmarked_utf16(const char *bytes, size_t length)
{
    size_t sample = MIN(length, 4096);
    size_t zeros[2] = {0};
    for (size_t i = 0; i < sample; i++)
        zeros[i % 2] += !bytes[i];
    if (zeros[1] > sample / 4 && zeros[0] <= sample / 16)
        return "UTF-16LE";
    return zeros[0] > sample / 4 && zeros[1] <= sample / 16 ? "UTF-16BE" : NULL;
}

/* Bytes above ASCII, none of which form a UTF-8 character. */
static bool is_single_byte(const char *text)
{
    bool any = false;
    for (uint32_t code_point; *text; text++) {
        if ((unsigned char)*text < 0x80)
            continue;
        if (text_decode(text, &code_point))
            return false;
        any = true;
    }
    return any;
}

/* On failure, `text` holds what came before the fault. */
static bool convert(const char *encoding, const char *bytes, size_t length, struct buffer *text)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *next = (char *)bytes;
    for (bool more = true; more && length;) {
        array_reserve(text, text->count + length + 16);
        char *out = text->items + text->count;
        size_t room = text->capacity - text->count;
        more = iconv(converter, &next, &length, &out, &room) == (size_t)-1 && errno == E2BIG;
        text->count = (size_t)(out - text->items);
    }
    iconv_close(converter);
    return !length;
}

/* Also drops byte-order marks, which files joined with cat hold at the start of any line. */
static void unify_newlines(struct buffer *text)
{
    char *out = buffer_text(text);
    const char *end = out + text->count;
    for (const char *next = out; next < end; next++) {
        if (*next == *UTF8_MARK && strncmp(next, UTF8_MARK, strlen(UTF8_MARK)) == 0 &&
            (out == text->items || out[-1] == '\n'))
            next += strlen(UTF8_MARK) - 1;
        else if (*next == '\r' && next[1] != '\n')
            *out++ = '\n';
        else if (*next != '\r' && !(*next == '\x1a' && next + 1 == end))
            *out++ = *next;
    }
    text->count = (size_t)(out - text->items);
}

/* That of the first zero byte, or else the last. */
static size_t line_at_end(struct buffer *text)
{
    size_t line = 1;
    for (const char *next = buffer_text(text); *next; next++)
        line += *next == '\n';
    return line;
}

static void convert_single_byte(struct buffer *text)
{
    struct buffer converted = {0};
    if (convert("CP1252", text->items, text->count, &converted)) {
        text->count = 0;
        buffer_add(text, converted.items, converted.count);
    }
    buffer_free(&converted);
}

bool log_encoding_decode(const char *bytes, size_t length, struct buffer *text, struct error *error)
{
    const char *container = recognise(containers, COUNT_OF(containers), bytes, length);
    if (container)
        return error_set(error, "%s", container);
    const char *encoding = recognise(encodings, COUNT_OF(encodings), bytes, length);
    if (!encoding)
        encoding = unmarked_utf16(bytes, length);
    if (!encoding)
        buffer_add(text, bytes, length);
    else if (!convert(encoding, bytes, length, text))
        return error_set(error, "line %zu cannot be read as %s; save the file as UTF-8",
                         line_at_end(text), encoding);
    unify_newlines(text);
    if (strlen(buffer_text(text)) < text->count)
        return error_set(error, "line %zu holds a zero byte; give a text file of CSV or TSV",
                         line_at_end(text));
    if (!encoding && is_single_byte(text->items))
        convert_single_byte(text);
    return true;
}
