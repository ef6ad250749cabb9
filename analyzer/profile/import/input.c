#include "profile/import/input.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10, MAX_LINE_BYTES = 16 << 20 };

void input_free(struct import_input *input)
{
    buffer_free(&input->bytes);
    buffer_free(&input->unconverted);
    if (input->converts)
        iconv_close(input->converter);
}

static void drop_front(struct buffer *buffer, size_t bytes)
{
    buffer->count -= bytes;
    if (bytes)
        memmove(buffer->items, buffer->items + bytes, buffer->count);
}

static void convert(struct import_input *input)
{
    char *from = input->unconverted.items;
    size_t left = input->unconverted.count;
    size_t room = 2 * left + 1;
    array_reserve(&input->bytes, input->bytes.count + room);
    char *to = input->bytes.items + input->bytes.count;
    if (left && iconv(input->converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ)
        input->ended =
            !error_set(&input->failure, "%s begins as UTF-16 but is not; save it as UTF-8",
                       input->source->name);
    input->bytes.count = (size_t)(to - input->bytes.items);
    drop_front(&input->unconverted, input->unconverted.count - left);
}

static void read_more(struct import_input *input)
{
    const struct import_source *source = input->source;
    struct stat status;
    if (!input->read_bytes && fstat(source->fd, &status) == 0 && S_ISREG(status.st_mode))
        input->total_bytes = (uint64_t)status.st_size;
    struct buffer *into = input->converts ? &input->unconverted : &input->bytes;
    array_reserve(into, into->count + READ_BYTES);
    ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, into->items + into->count, READ_BYTES));
    input->ended = got <= 0;
    if (got < 0) {
        error_system(&input->failure, errno, "cannot read %s", source->name);
        return;
    }
    into->count += (size_t)got;
    input->read_bytes += (uint64_t)got;
    if (input->converts)
        convert(input);
    if (!progress_report(source->progress, "Importing", input->read_bytes, input->total_bytes))
        input->ended = !error_system(&input->failure, EINTR, "%s", source->name);
}

struct cursor input_peek(struct import_input *input, size_t wanted)
{
    while (input->bytes.count - input->taken < wanted && !input->ended) {
        drop_front(&input->bytes, input->taken);
        input->taken = 0;
        read_more(input);
    }
    return cursor_over(buffer_text(&input->bytes) + input->taken,
                       input->bytes.count - input->taken);
}

void input_take(struct import_input *input, size_t bytes)
{
    input->taken += bytes;
}

void input_begin_text(struct import_input *input)
{
    struct cursor start = input_peek(input, 3);
    uint16_t mark = cursor_u16(&start);
    if (mark == 0xbbef && cursor_u8(&start) == 0xbf)
        input_take(input, 3);
    if (mark != 0xfeff && mark != 0xfffe)
        return;
    input->converter = iconv_open("UTF-8", mark == 0xfeff ? "UTF-16LE" : "UTF-16BE");
    input->converts = (intptr_t)input->converter != -1;
    if (!input->converts)
        return;
    buffer_add(&input->unconverted, start.next, cursor_left(&start));
    input->bytes.count = input->taken = 0;
    convert(input);
}

char *input_line(struct import_input *input)
{
    size_t length = 0;
    size_t available = 0;
    while (length == available && length <= MAX_LINE_BYTES) {
        struct cursor rest = input_peek(input, available + 1);
        if (cursor_left(&rest) == available)
            break;
        available = cursor_left(&rest);
        length += strcspn((const char *)rest.next + length, "\r\n");
    }
    if (!available || input->failure.kind)
        return NULL;
    input->line_number++;
    struct cursor rest = input_peek(input, length + 2);
    available = cursor_left(&rest);
    char *line = input->bytes.items + input->taken;
    if (length > MAX_LINE_BYTES || (length < available && !line[length])) {
        input_refuse(input, &input->failure,
                     length > MAX_LINE_BYTES ? "it is longer than 16 MiB"
                                             : "it holds a zero byte, so this is not text");
        return NULL;
    }
    input_take(input,
               MIN(available, length + 1 + (line[length] == '\r' && line[length + 1] == '\n')));
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    line[length] = '\0';
    return line;
}

bool input_refuse(const struct import_input *input, struct error *error, const char *format, ...)
{
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return error_set(error, "%s, line %" PRIu64 ": %s", input->source->name, input->line_number,
                     cause);
}

bool input_check(const struct import_input *input, struct error *error)
{
    if (input->failure.kind)
        *error = input->failure;
    return !input->failure.kind;
}
