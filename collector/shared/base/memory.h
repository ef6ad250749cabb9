/* Allocation that does not fail: running out of memory ends the program with a message.
 * Sizes that come from outside must therefore be checked against a limit before they get here.
 * Everything returned is released with free(). */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define RETURNS_MEMORY __attribute__((returns_nonnull, warn_unused_result))

/* `count` zeroed items. */
RETURNS_MEMORY void *memory_zeroed(size_t count, size_t item_bytes);
RETURNS_MEMORY void *memory_resize(void *memory, size_t count, size_t item_bytes);
RETURNS_MEMORY void *memory_copy(const void *memory, size_t bytes);
RETURNS_MEMORY char *memory_string(const char *text);
/* The first `length` bytes of `text`, terminated. */
RETURNS_MEMORY char *memory_substring(const char *text, size_t length);
RETURNS_MEMORY char *memory_format(const char *format, ...) PRINTF_LIKE(1, 2);
