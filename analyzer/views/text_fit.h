/* Fits outside text to a number of terminal columns. What is added is printable, and is ASCII
 * unless the locale (LC_CTYPE) is UTF-8. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

#define TEXT_ANY_WIDTH SIZE_MAX

bool text_fit_is_unicode(void);
/* The columns taken by text that these functions have made. */
size_t text_fit_width(const char *fitted);

/* Each adds at most `width` columns, with an ellipsis for what is left out, and returns how many.
 */
size_t text_fit_start(struct buffer *out, const char *text, size_t width);
size_t text_fit_end(struct buffer *out, const char *text, size_t width);
/* Gives up template arguments, parameters and then outer scopes, before the name itself. */
size_t text_fit_function(struct buffer *out, const char *name, size_t width);
/* Leaves out the program's folder, and then the options before the first operand, which is what
 * tells like commands apart. */
size_t text_fit_command(struct buffer *out, const char *command, size_t width);

/* Adds lines of at most `width` columns, broken at spaces; each ends in a newline, and those after
 * the first begin with `indent` spaces. */
void text_fit_wrap(struct buffer *out, const char *text, size_t width, size_t indent);
