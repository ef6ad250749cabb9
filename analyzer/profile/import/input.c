#include "profile/import/input.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compatibility.h"

enum { READ_BYTES = 64 << 10 };

void input_free(struct import_input *input)
{
    buffer_free(&input->bytes);
    buffer_free(&input->packed);
    decompressor_destroy(input->decompressor);
    text_decoder_free(&input->decoder);
}

static void drop_front(struct buffer *buffer, size_t bytes)
{
    buffer->count -= bytes;
    if (bytes)
        memmove(buffer->items, buffer->items + bytes, buffer->count);
}

static void fail(struct import_input *input)
{
    input->ended = !error_context(&input->failure, "%s", input->source->name);
}

/* Returns whether it added anything. */
static bool read_piece(struct import_input *input, struct buffer *into)
{
    const struct import_source *source = input->source;
    struct stat status;
    if (!input->read_bytes && fstat(source->fd, &status) == 0 && S_ISREG(status.st_mode))
        input->total_bytes = (uint64_t)status.st_size;
    array_reserve(into, into->count + READ_BYTES);
    ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, into->items + into->count, READ_BYTES));
    if (got < 0)
        return error_system(&input->failure, errno, "cannot read %s", source->name);
    into->count += (size_t)got;
    input->read_bytes += (uint64_t)got;
    if (!progress_report(source->progress, "Importing", input->read_bytes, input->total_bytes))
        return error_system(&input->failure, EINTR, "%s", source->name);
    return got;
}

static bool unpack_piece(struct import_input *input, struct buffer *into)
{
    for (size_t before = into->count;;) {
        struct cursor packed = cursor_over(buffer_text(&input->packed), input->packed.count);
        if (!decompressor_run(input->decompressor, &packed, READ_BYTES, into, &input->failure))
            break;
        drop_front(&input->packed, input->packed.count - cursor_left(&packed));
        if (into->count > before)
            return true;
        if (read_piece(input, &input->packed))
            continue;
        if (input->failure.kind || decompressor_finish(input->decompressor, &input->failure))
            return false;
        break;
    }
    fail(input);
    return false;
}

static void decode(struct import_input *input, struct buffer *piece)
{
    if (!input->failure.kind && !text_decoder_add(&input->decoder, piece->items, piece->count,
                                                  input->ended, &input->bytes, &input->failure))
        fail(input);
    buffer_free(piece);
}

static void read_more(struct import_input *input)
{
    struct buffer piece = {0};
    input->ended = !(input->decompressor ? unpack_piece : read_piece)(
        input, input->is_text ? &piece : &input->bytes);
    if (input->is_text)
        decode(input, &piece);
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

/* Hands over what is not yet taken. */
static struct buffer take_rest(struct import_input *input)
{
    drop_front(&input->bytes, input->taken);
    struct buffer rest = input->bytes;
    input->bytes = (struct buffer){0};
    input->taken = 0;
    return rest;
}

void input_begin_unpacking(struct import_input *input)
{
    input->decompressor = decompressor_create(input_peek(input, 4));
    if (input->decompressor) {
        input->packed = take_rest(input);
        input->ended = input->failure.kind;
    }
}

void input_begin_text(struct import_input *input)
{
    struct buffer rest = take_rest(input);
    input->is_text = true;
    decode(input, &rest);
}

char *input_line(struct import_input *input)
{
    struct cursor rest = input_peek(input, 1);
    if (!cursor_left(&rest) || input->failure.kind)
        return NULL;
    input->line_number++;
    char *line = input->bytes.items + input->taken;
    size_t length = strcspn(line, "\n");
    input_take(input, length + 1);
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
