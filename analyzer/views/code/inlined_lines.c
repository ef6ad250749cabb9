#include "views/code/inlined_lines.h"

#include <string.h>

#include "analysis/fold.h"
#include "base/file.h"
#include "views/line_weights.h"

enum { MAX_ROWS = 10 };
enum { SHARE, PLACE, TEXT, FUNCTION, FILE_PATH, LINE, SELF_SAMPLES, SELF_NS };

static const struct column columns[] = {
    [SHARE] = {NULL, "self", COLUMN_SHARE, COLUMN_FOR_PEOPLE},
    [PLACE] = {NULL, "line", COLUMN_FILE, COLUMN_FOR_PEOPLE},
    [TEXT] = {"text", "source", COLUMN_CODE},
    [FUNCTION] = {"function", "function", COLUMN_FUNCTION},
    [FILE_PATH] = {"file", "file", COLUMN_FILE, COLUMN_FOR_MACHINES},
    [LINE] = {"line", "line", COLUMN_NUMBER, COLUMN_FOR_MACHINES},
    [SELF_SAMPLES] = {"self_samples", "self samples", COLUMN_COUNT, COLUMN_FOR_MACHINES},
    [SELF_NS] = {"self_ns", "self time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
};

static bool is_inlined_into(const struct profile_frame *frames, uint32_t count, uint32_t function)
{
    for (uint32_t i = 0; i < count; i++)
        if (frames[i].function == function)
            return i > 0;
    return false;
}

static struct line_weights hottest_lines(const struct selection *selection, enum metric metric,
                                         uint32_t function)
{
    const struct profile *profile = selection->profile;
    struct stack_weights weights = stack_weights_of(selection, metric);
    struct weight *by_location = fold_locations(&weights);
    struct line_weights lines = {0};
    for (size_t id = 0; id < profile->locations.count; id++) {
        if (weight_is_zero(by_location[id]))
            continue;
        const struct profile_location *location = &profile->locations.items[id];
        const struct profile_frame *frames = &profile->frames.items[location->first_frame];
        if (is_inlined_into(frames, location->frame_count, function) && frames->file != NO_ID &&
            frames->line)
            array_push(&lines, (struct line_weight){*frames, by_location[id]});
    }
    free(by_location);
    stack_weights_free(&weights);
    line_weights_rank(&lines);
    lines.count = MIN(lines.count, MAX_ROWS);
    return lines;
}

static void add_row(struct table *part, const struct profile *profile,
                    const struct line_weight *line, int64_t whole_ns, struct source_files *files)
{
    struct profile_frame frame = line->frame;
    const char *path = profile->files.items[frame.file];
    const char *text = source_file_line(source_files_get(files, path), frame.line);
    struct row *row = table_add_row(part, (uint64_t)frame.function << 32 | frame.line);
    row->flags = ROW_INLINED;
    row->function = frame.function;
    row->file = frame.file;
    row->line = frame.line;
    row->cells[SHARE] = cell_share(line->self.value, whole_ns);
    row->cells[PLACE] = cell_text(table_format(part, "%s:%u", file_base_name(path), frame.line));
    row->cells[TEXT] = cell_text(text ? table_keep_text(part, text + strspn(text, " \t")) : "");
    row->cells[FUNCTION] = cell_text(function_name(profile, frame.function));
    row->cells[FILE_PATH] = cell_text(path);
    row->cells[LINE] = cell_integer(frame.line);
    row->cells[SELF_SAMPLES] = cell_count(line->self.count);
    row->cells[SELF_NS] = cell_integer(line->self.value);
}

void inlined_lines_add(const struct selection *selection, enum metric metric, uint32_t function,
                       int64_t whole_ns, struct source_files *files)
{
    struct line_weights lines = hottest_lines(selection, metric, function);
    if (lines.count) {
        struct table *part = table_add_part(files->table, "inlined", "Hottest inlined lines");
        table_set_columns(part, columns, COUNT_OF(columns));
        array_each (line, &lines)
            add_row(part, selection->profile, line, whole_ns, files);
    }
    array_free(&lines);
}
