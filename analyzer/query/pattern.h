/* Regular expressions from users. */
#pragma once

#include <regex.h>

#include "base/error.h"

/* Compiles a POSIX extended expression, refusing those on which the C library would spend
 * gigabytes or overflow its stack. Fails as ERROR_MALFORMED. */
regex_t *pattern_compile(const char *text, struct error *error);
void pattern_destroy(regex_t *pattern);
bool pattern_matches(const regex_t *pattern, const char *text);
