#include "base/memory.h"

#include <errno.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_BYTES = 4 << 20 };

/* Any other model would allocate on first use in a library that was loaded with dlopen. */
static _Thread_local jmp_buf *attempt __attribute__((tls_model("initial-exec")));

bool memory_attempt(void (*work)(void *context), void *context)
{
    jmp_buf here, *outer = attempt;
    if (setjmp(here)) {
        attempt = outer;
        return false;
    }
    attempt = &here;
    work(context);
    attempt = outer;
    return true;
}

static void *granted(void *memory)
{
    if (memory)
        return memory;
    if (attempt)
        longjmp(*attempt, 1);
    dprintf(STDERR_FILENO, "%s: out of memory; raise `ulimit -v` or work on less data\n",
            program_invocation_short_name);
    _exit(ERROR_FAILED);
}

/* Large tables are read at random, where huge pages save most of the misses and page faults. The
 * advice covers the allocator's whole mapping, since a split one could not grow in place. */
static void *with_huge_pages(void *memory, size_t bytes)
{
    if (bytes >= HUGE_BYTES) {
        size_t lead = (uintptr_t)memory % (size_t)getpagesize();
        madvise((char *)memory - lead, lead + malloc_usable_size(memory), MADV_HUGEPAGE);
    }
    return memory;
}

void *memory_zeroed(size_t count, size_t item_bytes)
{
    return with_huge_pages(granted(calloc(count ? count : 1, item_bytes)), count * item_bytes);
}

void *memory_resize(void *memory, size_t count, size_t item_bytes)
{
    return with_huge_pages(granted(reallocarray(memory, count ? count : 1, item_bytes)),
                           count * item_bytes);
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
