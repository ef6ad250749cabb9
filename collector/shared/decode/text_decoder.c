#include "decode/text_decoder.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The first row that fits a file's first bytes names its encoding; `?` stands for any byte. */
static const struct text_encoding {
    char start[4];
    size_t length;
    const char *name;
} encodings[] = {
    {"\xff\xfe\0\0", 4, "UTF-32LE"},
    {"\0\0\xfe\xff", 4, "UTF-32BE"},
    {"\xff\xfe", 2, "UTF-16LE"},
    {"\xfe\xff", 2, "UTF-16BE"},
    {"?\0?\0", 4, "UTF-16LE"},
    {"\0?\0?", 4, "UTF-16BE"},
    {"", 0, "CP1252"}, /* for the lines that are not UTF-8 */
};

static const struct text_encoding *encoding_of(const struct buffer *start)
{
    for (const struct text_encoding *row = encodings;; row++) {
        size_t i = 0;
        while (i < MIN(row->length, start->count) &&
               (row->start[i] == '?' || row->start[i] == start->items[i]))
            i++;
        if (i == row->length)
            return row;
    }
}

/* Returns how many bytes were left unconverted, with the cause in errno. */
static size_t convert(struct text_decoder *decoder, const char *bytes, size_t length,
                      struct buffer *out)
{
    if (!decoder->converter)
        decoder->converter = iconv_open("UTF-8", decoder->encoding->name);
    size_t room = 3 * length + 1;
    array_reserve(out, out->count + room);
    char *from = (char *)bytes, *to = out->items + out->count;
    if (length)
        iconv(decoder->converter, &from, &length, &to, &room);
    out->count = (size_t)(to - out->items);
    return length;
}

/* Whether it has bytes above ASCII, none of which form a UTF-8 character. */
static bool is_single_byte(const char *line, size_t length)
{
    uint64_t bits = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= length; i += sizeof word) {
        memcpy(&word, line + i, sizeof word);
        bits |= word;
    }
    for (; i < length; i++)
        bits |= (unsigned char)line[i];
    bool above_ascii = bits & UINT64_C(0x8080808080808080);
    for (uint32_t code_point; above_ascii && *line; line++)
        if (text_decode(line, &code_point) > 1)
            return false;
    return above_ascii;
}

static void end_line(struct text_decoder *decoder, struct buffer *text)
{
    const char *line = buffer_text(&decoder->line);
    /* Files joined with cat have a mark at the start of any line. */
    size_t skipped = strncmp(line, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    size_t length = decoder->line.count - skipped, begins = text->count;
    line += skipped;
    if (!is_single_byte(line, length) || convert(decoder, line, length, text)) {
        text->count = begins;
        buffer_add(text, line, length);
    }
    buffer_add_byte(text, '\n');
    decoder->line.count = 0;
    decoder->lines++;
}

static bool split_lines(struct text_decoder *decoder, struct buffer *utf8, struct buffer *text,
                        struct error *error)
{
    const char *next = buffer_text(utf8);
    for (const char *end = next + utf8->count; next < end; next++) {
        size_t length = strcspn(next, "\r\n");
        bool ends_return = !length && *next == '\n' && decoder->after_return;
        buffer_add(&decoder->line, next, length);
        next += length;
        decoder->after_return = *next == '\r';
        if (decoder->line.count > TEXT_MAX_LINE_BYTES)
            return error_set(error, "line %" PRIu64 " is longer than 16 MiB", decoder->lines + 1);
        if (next == end)
            break;
        if (!*next)
            return error_set(error, "line %" PRIu64 " holds a zero byte, so this is not text",
                             decoder->lines + 1);
        if (!ends_return)
            end_line(decoder, text);
    }
    return true;
}

bool text_decoder_add(struct text_decoder *decoder, const char *bytes, size_t length, bool last,
                      struct buffer *text, struct error *error)
{
    struct buffer *undecoded = &decoder->undecoded, converted = {0};
    buffer_add(undecoded, bytes, length);
    if (!decoder->encoding && undecoded->count < sizeof encodings->start && !last)
        return true;
    if (!decoder->encoding)
        decoder->encoding = encoding_of(undecoded);
    bool wide = decoder->encoding->length;
    size_t left = wide ? convert(decoder, undecoded->items, undecoded->count, &converted) : 0;
    bool unreadable = left && (last || errno != EINVAL);
    bool split = split_lines(decoder, wide ? &converted : undecoded, text, error);
    buffer_free(&converted);
    if (left)
        memmove(undecoded->items, undecoded->items + undecoded->count - left, left);
    undecoded->count = left;
    if (split && unreadable)
        return error_set(error, "line %" PRIu64 " cannot be read as %s; save the file as UTF-8",
                         decoder->lines + 1, decoder->encoding->name);
    if (split && last && decoder->line.count) {
        decoder->line.count -= *array_last(&decoder->line) == '\x1a'; /* DOS's end of file */
        end_line(decoder, text);
    }
    return split;
}

void text_decoder_free(struct text_decoder *decoder)
{
    if (decoder->converter && (intptr_t)decoder->converter != -1)
        iconv_close(decoder->converter);
    buffer_free(&decoder->undecoded);
    buffer_free(&decoder->line);
}
