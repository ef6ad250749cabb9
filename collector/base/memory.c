#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *granted(void *memory)
{
    if (memory)
        return memory;
    dprintf(STDERR_FILENO, "%s: out of memory; raise `ulimit -v` or work on less data\n",
            program_invocation_short_name);
    _exit(ERROR_FAILED);
}

void *memory_zeroed(size_t count, size_t item_bytes)
{
    return granted(calloc(count ? count : 1, item_bytes));
}

void *memory_resize(void *memory, size_t count, size_t item_bytes)
{
    return granted(reallocarray(memory, count ? count : 1, item_bytes));
}

void *memory_copy(const void *memory, size_t bytes)
{
    void *copy = memory_resize(NULL, bytes, 1);
    return bytes ? memcpy(copy, memory, bytes) : copy;
}

char *memory_string(const char *text)
{
    return granted(strdup(text));
}

char *memory_substring(const char *text, size_t length)
{
    char *copy = memory_zeroed(length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return granted(length < 0 ? NULL : text);
}
