/* A snapshot as one file. The input is a tar archive, which is compressed here, and an experiment's
 * metadata is read from it. */
#include <unistd.h>
#include <zstd.h>

#include "fuzz/harness.h"
#include "output/export/snapshot_tar.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer packed = {0};
    array_resize(&packed, ZSTD_compressBound(size));
    int fd = harness_file(packed.items, ZSTD_compress(packed.items, packed.count, data, size, 1));
    buffer_free(&packed);
    snapshot_tar_recognises(fd);
    struct error error = {0};
    struct experiment *experiment = experiment_create_temporary("input", &error);
    REQUIRE(experiment);
    REQUIRE(snapshot_tar_unpack(fd, "input", experiment, &error) || *error.message);
    harness_touch(experiment->job);
    experiment_close(experiment);
    close(fd);
    return 0;
}
