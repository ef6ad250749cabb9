#include "output/export/snapshot_tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <tar.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/optional_library.h"
#include "base/output_file.h"
#include "decode/decompressor.h"
#include "experiment/layout.h"
#include "experiment/metadata.h"

enum {
    CHUNK_BYTES = 256 << 10,
    TAR_MAGIC_OFFSET = 257,
    /* A small archive must not fill the disk. A file costs at least a block. */
    ALWAYS_ALLOWED_BYTES = 256 << 20,
    MAX_RATIO = 200,
    DISK_BLOCK_BYTES = 4096,
};

/* clang-format off */
#define LIBARCHIVE_CALLS(X) \
    X(write_new) X(write_set_format_pax_restricted) X(write_add_filter_zstd) X(write_open_fd) \
    X(write_header) X(write_data) X(write_close) X(write_free) \
    X(read_new) X(read_support_format_tar) X(read_support_filter_zstd) X(read_open_fd) \
    X(read_next_header) X(read_data_into_fd) X(read_free) X(error_string) \
    X(entry_new) X(entry_free) X(entry_set_pathname) X(entry_set_mode) X(entry_set_size) \
    X(entry_set_mtime) X(entry_pathname) X(entry_filetype) X(entry_size)
/* clang-format on */

struct libarchive {
#define DECLARE(name) typeof(archive_##name) *(name);
    LIBARCHIVE_CALLS(DECLARE)
#undef DECLARE
};

/* It brings libxml2 and ICU with it, which would slow every start. */
static bool load_libarchive(struct libarchive *calls, struct error *error)
{
    void *library = optional_library_open("libarchive.so.13");
#define LOAD(name) &&(calls->name = optional_library_function(library, archive_##name))
    if (library LIBARCHIVE_CALLS(LOAD))
        return true;
#undef LOAD
    error_set(error, "cannot load the library for tar files (%s); install libarchive",
              optional_library_error());
    return false;
}

bool snapshot_tar_is_named(const char *path)
{
    return fnmatch("*" SNAPSHOT_TAR_SUFFIX, path, 0) == 0;
}

bool snapshot_tar_recognises(int fd)
{
    char *start = memory_resize(NULL, CHUNK_BYTES, 1);
    ssize_t length = pread(fd, start, CHUNK_BYTES, 0);
    struct cursor packed = cursor_over(start, (size_t)MAX(length, 0));
    struct decompressor *decompressor =
        length > 0 && *start == '\x28' ? decompressor_create(packed) : NULL;
    struct buffer header = {0};
    if (decompressor) {
        decompressor_run(decompressor, &packed, TAR_MAGIC_OFFSET + TMAGLEN, &header,
                         &(struct error){0});
        decompressor_destroy(decompressor);
    }
    bool is_tar = header.count >= TAR_MAGIC_OFFSET + TMAGLEN &&
                  memcmp(header.items + TAR_MAGIC_OFFSET, TMAGIC, strlen(TMAGIC)) == 0;
    buffer_free(&header);
    free(start);
    return is_tar;
}

struct tar_writer {
    struct libarchive calls;
    struct archive *archive;
    mode_t withheld; /* from any of the files */
};

static bool pack_contents(struct tar_writer *writer, int fd)
{
    char *chunk = memory_resize(NULL, CHUNK_BYTES, 1);
    ssize_t length;
    while ((length = read(fd, chunk, CHUNK_BYTES)) > 0 &&
           writer->calls.write_data(writer->archive, chunk, (size_t)length) == length)
        continue;
    free(chunk);
    return length == 0;
}

/* Entries have no owner, who would mean nothing on another machine. */
static bool pack_tree(struct tar_writer *writer, int parent_fd, const char *name, const char *path)
{
    const struct libarchive *calls = &writer->calls;
    int fd = openat(parent_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    struct archive_entry *entry = calls->entry_new();
    struct folder_names names = {0};
    bool packed = entry && fd >= 0 && fstat(fd, &status) == 0;
    if (packed) {
        bool is_folder = S_ISDIR(status.st_mode);
        writer->withheld |= is_folder ? 0 : file_withheld_mode(fd, "");
        calls->entry_set_pathname(entry, path);
        calls->entry_set_mode(entry, status.st_mode);
        calls->entry_set_size(entry, is_folder ? 0 : status.st_size);
        calls->entry_set_mtime(entry, status.st_mtime, 0);
        packed = calls->write_header(writer->archive, entry) >= ARCHIVE_WARN &&
                 (is_folder ? folder_list(fd, &names) : pack_contents(writer, fd));
    }
    array_each (inner, &names) {
        char *inner_path = memory_format("%s/%s", path, *inner);
        packed = packed && pack_tree(writer, fd, *inner, inner_path);
        free(inner_path);
    }
    folder_names_free(&names);
    calls->entry_free(entry);
    if (fd >= 0)
        close(fd);
    return packed;
}

/* `part.tar.zst` and `part.er.tar.zst` both hold `part.er`. */
static char *inner_name(const char *path)
{
    const char *name = file_base_name(path);
    int length = (int)(strlen(name) - strlen(SNAPSHOT_TAR_SUFFIX));
    return memory_format("%.*s%s", length, name,
                         fnmatch("*.er" SNAPSHOT_TAR_SUFFIX, name, 0) ? ".er" : "");
}

bool snapshot_tar_pack(const struct experiment *experiment, struct error *error)
{
    struct tar_writer writer = {0};
    const struct libarchive *calls = &writer.calls;
    struct output_file file;
    if (!load_libarchive(&writer.calls, error) || !metadata_write(experiment, error))
        return false;
    if (!output_file_open(&file, experiment->path))
        return error_system(error, errno, "cannot create %s", experiment->path);
    int fd = fileno(file.stream);
    char *name = inner_name(experiment->path);
    struct archive *archive = writer.archive = calls->write_new();
    bool packed = archive && calls->write_set_format_pax_restricted(archive) == ARCHIVE_OK &&
                  calls->write_add_filter_zstd(archive) >= ARCHIVE_WARN &&
                  calls->write_open_fd(archive, fd) == ARCHIVE_OK &&
                  pack_tree(&writer, experiment->folder_fd, ".", name) &&
                  calls->write_close(archive) == ARCHIVE_OK;
    int cause = errno;
    calls->write_free(archive);
    free(name);
    struct stat status;
    if (*file.temporary && fstat(fd, &status) == 0)
        fchmod(fd, status.st_mode & ~writer.withheld);
    if (packed)
        return output_file_commit(&file) ||
               error_system(error, errno, "cannot write %s", experiment->path);
    output_file_discard(&file);
    return error_system(error, cause, "cannot write %s", experiment->path);
}

/* The entry's path inside the experiment, or NULL if no experiment has such a file. */
static const char *place_of(const char *path)
{
    static const char *const places[] = {LAYOUT_METADATA, EXPERIMENT_LABELS,
                                         EXPERIMENT_BINARIES "/*", LAYOUT_STREAMS "/*/*"};
    path += strncmp(path, "./", 2) == 0 ? 2 : 0;
    const char *slash = strchr(path, '/');
    /* With FNM_PERIOD, no part can be `..`. */
    for (size_t i = 0; slash && i < COUNT_OF(places); i++)
        if (fnmatch(places[i], slash + 1, FNM_PATHNAME | FNM_PERIOD) == 0)
            return slash + 1;
    return NULL;
}

static int create_with_folders(int folder_fd, const char *place)
{
    for (const char *slash = place; (slash = strchr(slash + 1, '/'));) {
        char *folder = memory_substring(place, (size_t)(slash - place));
        mkdirat(folder_fd, folder, 0777);
        free(folder);
    }
    return openat(folder_fd, place, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool unpack_entries(const struct libarchive *calls, struct archive *archive,
                           int64_t allowed_bytes, int folder_fd, struct error *error)
{
    struct archive_entry *entry;
    int result;
    while ((result = calls->read_next_header(archive, &entry)) == ARCHIVE_OK ||
           result == ARCHIVE_WARN) {
        int64_t size_bytes = calls->entry_size(entry);
        if (size_bytes < 0 || size_bytes > allowed_bytes - DISK_BLOCK_BYTES)
            return error_set(error, "it is over %d times as large as it is packed", MAX_RATIO);
        allowed_bytes -= size_bytes + DISK_BLOCK_BYTES;
        const char *path = calls->entry_pathname(entry);
        const char *place =
            path && calls->entry_filetype(entry) == AE_IFREG ? place_of(path) : NULL;
        if (!place)
            continue;
        int fd = create_with_folders(folder_fd, place);
        if (fd < 0)
            return error_system(error, errno, "%.200s", path);
        result = calls->read_data_into_fd(archive, fd);
        if (close(fd) != 0)
            return error_system(error, errno, "%.200s", path);
        if (result != ARCHIVE_OK)
            break;
    }
    const char *reason = calls->error_string(archive);
    return result == ARCHIVE_EOF ||
           error_set(error, "%s; if it is damaged or cut short, copy it again",
                     reason ? reason : "no reason is known");
}

bool snapshot_tar_unpack(int fd, const char *name, struct experiment *experiment,
                         struct error *error)
{
    struct libarchive calls;
    struct stat status;
    if (!load_libarchive(&calls, error))
        return false;
    struct archive *archive = calls.read_new();
    bool unpacked = archive && fstat(fd, &status) == 0 &&
                    calls.read_support_format_tar(archive) == ARCHIVE_OK &&
                    calls.read_support_filter_zstd(archive) >= ARCHIVE_WARN &&
                    calls.read_open_fd(archive, fd, CHUNK_BYTES) == ARCHIVE_OK;
    if (unpacked)
        unpacked =
            unpack_entries(&calls, archive, ALWAYS_ALLOWED_BYTES + status.st_size * MAX_RATIO,
                           experiment->folder_fd, error);
    else
        error_set(error, "it is damaged or cut short; copy it again");
    calls.read_free(archive);
    if (!unpacked)
        return error_context(error, "cannot unpack %s", name);
    if (!metadata_exists(experiment->folder_fd))
        return error_set(error, "%s holds no experiment; `hotspan snapshot` makes one that does",
                         name);
    /* Publishing writes it anew. */
    return metadata_read(experiment, error) &&
           unlinkat(experiment->folder_fd, LAYOUT_METADATA, 0) == 0;
}
