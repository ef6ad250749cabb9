#include "symbols/dwarf/unit_source.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/buffer.h"

static void read_files(struct unit *unit)
{
    if (unit->files_read || !unit->line_table.kind)
        return;
    unit->files_read = true;
    const struct cursor *sections = unit->file->sections;
    struct unit_context *context = unit->file->context;
    if (!unit_context_spend(context, 1))
        return;
    line_table_read_files(
        &unit->lines,
        &(struct line_sections){
            .table = section_from(sections[SECTION_LINES], unit->line_table.number),
            .strings = sections[SECTION_STRINGS],
            .line_strings = sections[SECTION_LINE_STRINGS],
            .shared_strings =
                context->shared ? context->shared->sections[SECTION_STRINGS] : cursor_over(NULL, 0),
        });
    unit_context_spend(context, unit->lines.files.count);
}

static void join(struct buffer *path, const char *part)
{
    if (!part || !part[0])
        return;
    if (part[0] == '/')
        path->count = 0;
    else if (path->count)
        buffer_add_byte(path, '/');
    buffer_add(path, part, strnlen(part, PATH_MAX));
}

/* Without `.`, `..` and doubled slashes. The caller frees it. */
static char *simplified(const char *path)
{
    struct buffer out = {0};
    bool absolute = path[0] == '/';
    size_t fixed = 0; /* leading `..` parts cannot be taken back */
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool up = length == 2 && memcmp(path, "..", 2) == 0;
        if (up && out.count > fixed) {
            while (out.count > fixed && out.items[--out.count] != '/')
                continue;
        } else if (length && !(length == 1 && path[0] == '.') && !(up && absolute)) {
            if (out.count || absolute)
                buffer_add_byte(&out, '/');
            buffer_add(&out, path, length);
            fixed = up ? out.count : fixed;
        }
    }
    return buffer_take(&out);
}

static const char *full_path(const struct unit *unit, const struct line_file *file)
{
    struct buffer joined = {0};
    if (!file->in_build_folder || !file->folder)
        join(&joined, unit->build_folder);
    join(&joined, file->folder);
    join(&joined, file->name);
    const char *written = buffer_text(&joined);
    char *path = simplified(written), *real;
    /* Going up from a symbolic link, as in /bin/../lib, does not lead where it seems to. */
    if (written[0] == '/' && strstr(written, "/../") && access(path, F_OK) != 0 &&
        (real = realpath(written, NULL))) {
        free(path);
        path = real;
    }
    const char *kept = string_pool_keep(unit->file->context->pool, path);
    free(path);
    buffer_free(&joined);
    return kept;
}

const char *unit_source_file(struct unit *unit, uint64_t number)
{
    if (unit->skeleton)
        unit = unit->skeleton;
    read_files(unit);
    if (number >= unit->lines.files.count)
        return NULL;
    struct line_file *file = &unit->lines.files.items[number];
    if (!file->path && file->name)
        file->path = full_path(unit, file);
    return file->path;
}

struct source_line unit_source_line(struct unit *unit, uint64_t address)
{
    struct unit_context *context = unit->file->context;
    read_files(unit);
    if (!unit->rows_read && unit_context_spend(context, cursor_left(&unit->lines.program.code)))
        line_table_read_rows(&unit->lines, context->code_start);
    unit->rows_read = true;
    const struct line_row *row = line_table_find(&unit->lines, address);
    return row ? (struct source_line){unit_source_file(unit, row->file), row->line}
               : (struct source_line){0};
}
