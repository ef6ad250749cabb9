/* Regular expressions from users. */
#pragma once

#include <regex.h>

#include "base/buffer.h"
#include "base/error.h"

/* Compiles a POSIX extended expression, refusing those on which the C library would spend
 * gigabytes or overflow its stack. Fails as ERROR_MALFORMED. */
regex_t *pattern_compile(const char *text, struct error *error);
/* Adds the text between the quote at `at` and its match, and gives what follows, or NULL if there
 * is no match. In a pattern, a backslash is the expression's own unless a quote follows. */
const char *pattern_unquote(const char *at, bool is_pattern, struct buffer *text);
void pattern_destroy(regex_t *pattern);
bool pattern_matches(const regex_t *pattern, const char *text);
