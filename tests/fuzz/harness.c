#include "fuzz/harness.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

/* What a fuzzer makes up must not be asked of a server. */
__attribute__((constructor)) static void stay_offline(void)
{
    unsetenv("DEBUGINFOD_URLS");
}

void harness_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

int harness_file(const void *bytes, size_t length)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && file_write_all(fd, bytes, length) && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

struct cursor harness_take_until(struct cursor *input, const char *mark)
{
    const uint8_t *found = memmem(input->next, cursor_left(input), mark, strlen(mark));
    struct cursor part = cursor_slice(input, (size_t)((found ? found : input->end) - input->next));
    cursor_bytes(input, found ? strlen(mark) : 0);
    return part;
}

void harness_touch(const char *text)
{
    volatile size_t length = text ? strlen(text) : 0;
    (void)length;
}
