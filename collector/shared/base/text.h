/* Outside text on its way to a terminal: it may hold escape sequences or invalid UTF-8, and must
 * arrive as text all the same. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

/* Reads one UTF-8 character from a terminated string and returns its length in bytes,
 * or 0 if the bytes there are not valid UTF-8. */
size_t text_decode(const char *text, uint32_t *code_point);

/* Adds `text` with control characters (newline and tab too), bidirectional overrides and invalid
 * bytes spelled out, as in \n and \x1b. */
void text_add_printable(struct buffer *out, const char *text);

/* Prints "PROGRAM: MESSAGE" on standard error, made printable. Newlines begin indented lines. */
void text_notice(const char *program, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether `stream` is a terminal on which the user wants colour. */
bool text_wants_colour(FILE *stream);
