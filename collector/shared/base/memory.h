/* Allocation that does not fail: running out of memory ends the program with a message, or
 * else the memory_attempt that it happens in.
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

/* For code that runs inside another's program. Calls `work`, and returns false at once if it runs
 * out of memory on this thread. Its local allocations then leak, its locks stay held, and what it
 * was changing may be half changed, although every array, buffer and hash index is still valid. */
bool memory_attempt(void (*work)(void *context), void *context);
