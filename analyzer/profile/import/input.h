/* Inside this folder: the input, as bytes or as lines, from a file or as a pipe delivers it. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "decode/decompressor.h"
#include "decode/text_decoder.h"
#include "profile/import/import.h"

/* Begin with `{.source = source}`. */
struct import_input {
    const struct import_source *source;
    struct buffer bytes;
    size_t taken; /* of `bytes` */
    uint64_t read_bytes, total_bytes;
    bool ended;
    struct error failure; /* what ended it early */
    uint64_t line_number;
    struct decompressor *decompressor; /* or NULL */
    struct buffer packed;              /* read, and not yet unpacked */
    bool is_text;
    struct text_decoder decoder;
};

void input_free(struct import_input *input);

/* What has arrived and is not yet taken, after waiting until that is `wanted` bytes or the end. */
struct cursor input_peek(struct import_input *input, size_t wanted);
void input_take(struct import_input *input, size_t bytes);

/* If the input is compressed, what it holds takes its place from here on. */
void input_begin_unpacking(struct import_input *input);
/* From here on the input is lines of UTF-8. */
void input_begin_text(struct import_input *input);
/* The next line with no white space at its end, valid until the next call; NULL at the end. */
char *input_line(struct import_input *input);
/* Fails with the name and the current line before the message. */
bool input_refuse(const struct import_input *input, struct error *error, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* False, with its cause, if the input ended early. */
bool input_check(const struct import_input *input, struct error *error);
