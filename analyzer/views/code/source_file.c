#include "views/code/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { MAX_NOTES = 3, MAX_LINES = 4 << 20, MAX_LOADED_BYTES = 4 * SOURCE_MAX_BYTES };

/* The path under the map, for the caller to free; or NULL. `.` stands for all relative paths. */
static char *mapped_path(const struct path_map *map, const char *path)
{
    size_t length = strlen(map->from);
    while (length && map->from[length - 1] == '/')
        length--;
    const char *from = map->from;
    if (length == 1 && from[0] == '.')
        return path[0] == '/' ? NULL : memory_format("%s/%s", map->to, path);
    if (strncmp(from, "./", 2) == 0) {
        from += 2;
        length -= 2;
    }
    if (strncmp(path, from, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return memory_format("%s%s", map->to, path + length);
}

static void split_lines(struct source_file *file)
{
    char *text = buffer_text(&file->text), *end = text + file->text.count;
    for (char *start = text, *stop; start < end && file->line_starts.count < MAX_LINES;
         start = stop + 1) {
        stop = memchr(start, '\n', (size_t)(end - start));
        stop = stop ? stop : end;
        size_t length = (size_t)(stop - start) - (stop > start && stop[-1] == '\r');
        start[MIN(length, SOURCE_MAX_LINE_BYTES)] = '\0';
        array_push(&file->line_starts, (uint32_t)(start - text));
    }
}

/* Returns 0 or the cause. What /proc offers has no size, and so is never read. */
static int load(struct source_files *files, struct source_file *file, const char *path,
                struct stat *status)
{
    int fd = file_open_regular(AT_FDCWD, path);
    if (fd < 0)
        return errno;
    int cause = 0;
    size_t limit_bytes = MIN(SOURCE_MAX_BYTES, MAX_LOADED_BYTES - files->loaded_bytes);
    if (fstat(fd, status) != 0)
        cause = errno;
    else if (status->st_size > (off_t)limit_bytes)
        cause = EFBIG;
    else if (status->st_size)
        cause = file_read_all(fd, limit_bytes, &file->text) ? 0 : errno;
    close(fd);
    if (cause) {
        buffer_free(&file->text);
        return cause;
    }
    files->loaded_bytes += file->text.count;
    file->path = memory_string(path);
    split_lines(file);
    return 0;
}

static bool try_path(struct source_files *files, struct source_file *file, const char *path,
                     struct buffer *tried)
{
    struct stat status = {0};
    int cause = load(files, file, path, &status);
    if (cause) {
        buffer_format(tried, "%s%s (%s)", tried->count ? ", " : "", path,
                      cause == EINVAL ? "Not a regular file" : strerror(cause));
        return false;
    }
    /* A package's files keep whole seconds. */
    if (files->built_ns && status.st_mtim.tv_sec > files->built_ns / NS_PER_SECOND &&
        files->note_count++ < MAX_NOTES)
        table_add_note(files->table, "%s is newer than the binary, so its lines may have moved.",
                       path);
    return true;
}

/* A class file knows its source only by package and name, as com/shop/Cart.java. This looks where
 * Maven, Gradle and their modules keep such a file, and takes it only if there is just one. */
static bool try_source_roots(struct source_files *files, struct source_file *file,
                             struct buffer *tried)
{
    const char *recorded = file->recorded_path, *suffix = strrchr(recorded, '.');
    static const char *const suffixes[] = {".java", ".kt", ".scala", ".groovy"};
    static const char *const roots[] = {"src",     "*/src",     "*/*/src",
                                        "src/*/*", "*/src/*/*", "*/*/src/*/*"};
    bool is_jvm_source = false;
    for (size_t i = 0; suffix && i < COUNT_OF(suffixes); i++)
        is_jvm_source |= strcmp(suffix, suffixes[i]) == 0;
    if (recorded[0] == '/' || strpbrk(recorded, "*?[\\") || !is_jvm_source)
        return false;
    glob_t paths = {0};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        char *pattern = memory_format("%s/%s", roots[i], recorded);
        glob(pattern, i ? GLOB_APPEND : 0, NULL, &paths);
        free(pattern);
    }
    bool found = paths.gl_pathc == 1 && try_path(files, file, paths.gl_pathv[0], tried);
    globfree(&paths);
    return found;
}

static void find(struct source_files *files, struct source_file *file)
{
    const char *recorded = file->recorded_path;
    struct buffer tried = {0};
    bool found = false;
    for (size_t i = files->path_maps ? files->path_maps->count : 0; !found && i-- > 0;) {
        char *path = mapped_path(&files->path_maps->items[i], recorded);
        found = path && try_path(files, file, path, &tried);
        free(path);
    }
    if (!found && !try_path(files, file, recorded, &tried) &&
        !try_source_roots(files, file, &tried) && files->note_count++ < MAX_NOTES) {
        int folder_length = (int)(file_base_name(recorded) - recorded);
        const char *folder = recorded[0] == '/' ? recorded : ".";
        folder_length = recorded[0] == '/' ? MAX(folder_length - 1, 1) : 1;
        table_add_note(files->table,
                       "No source: tried %s. Say where it is with `pathmap %.*s FOLDER`, or on the "
                       "command line --pathmap %.*s=FOLDER.",
                       buffer_text(&tried), folder_length, folder, folder_length, folder);
    }
    buffer_free(&tried);
}

const struct source_file *source_files_get(struct source_files *files, const char *recorded_path)
{
    array_each (known, &files->files)
        if (strcmp((*known)->recorded_path, recorded_path) == 0)
            return *known;
    struct source_file *file = memory_zeroed(1, sizeof *file);
    file->recorded_path = memory_string(recorded_path);
    find(files, file);
    array_push(&files->files, file);
    return file;
}

void source_files_free(struct source_files *files)
{
    array_each (file, &files->files) {
        free((*file)->recorded_path);
        free((*file)->path);
        buffer_free(&(*file)->text);
        array_free(&(*file)->line_starts);
        free(*file);
    }
    array_free(&files->files);
}

const char *source_file_line(const struct source_file *file, uint32_t line)
{
    return line && line <= file->line_starts.count
               ? file->text.items + file->line_starts.items[line - 1]
               : NULL;
}
