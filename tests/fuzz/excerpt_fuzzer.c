/* Excerpts of binaries: one is made of the input as an ELF file, and the input is unpacked as one.
 */
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/buffer.h"
#include "experiment/binary_excerpt.h"
#include "fuzz/harness.h"

static bool collect(void *packed, const void *bytes, size_t length)
{
    buffer_add(packed, bytes, length);
    return true;
}

/* The size of the file, or 0. */
static size_t unpack(const struct buffer *packed)
{
    size_t size_bytes;
    void *bytes = binary_excerpt_unpack(cursor_over(packed->items, packed->count), &size_bytes);
    return bytes && munmap(bytes, size_bytes) == 0 ? size_bytes : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer packed = {0};
    int fd = harness_file(data, size);
    struct binary_excerpt *excerpt =
        binary_excerpt_create(fd, (int64_t)size, (struct excerpt_sink){collect, &packed});
    if (excerpt && binary_excerpt_add_tables(excerpt, size % 2)) {
        for (uint64_t address = 0; address < size; address += 97)
            binary_excerpt_add_function(excerpt, address);
        REQUIRE(binary_excerpt_flush(excerpt));
        size_t unpacked_bytes = unpack(&packed);
        REQUIRE(!unpacked_bytes || unpacked_bytes == size);
    }
    binary_excerpt_destroy(excerpt);
    close(fd);

    array_resize(&packed, ZSTD_compressBound(size));
    packed.count = ZSTD_compress(packed.items, packed.count, data, size, 1);
    unpack(&packed);
    buffer_free(&packed);
    return 0;
}
