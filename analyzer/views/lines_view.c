/* The hottest source lines. Time without a line is listed by function, so the rows add up. */
#include <string.h>

#include "base/file.h"
#include "views/line_weights.h"
#include "views/main_callers.h"
#include "views/weight_columns.h"

enum { PLACE = WEIGHT_COLUMN_COUNT, FILE_PATH, LINE, FUNCTION, OBJECT };

static const struct column columns[] = {
    [PLACE] = {NULL, "line", COLUMN_FILE},
    [FILE_PATH] = {"file", NULL, COLUMN_FILE, COLUMN_FOR_MACHINES},
    [LINE] = {"line", NULL, COLUMN_NUMBER, COLUMN_FOR_MACHINES},
    [FUNCTION] = {"function", "function", COLUMN_FUNCTION},
    [OBJECT] = {"object", "object", COLUMN_TEXT, COLUMN_OPTIONAL},
};

static struct line_weights list_lines(const struct stack_weights *weights)
{
    const struct profile *profile = weights->profile;
    struct weight *by_location = fold_locations(weights);
    struct line_weights lines = {0};
    for (size_t id = 0; id < profile->locations.count; id++)
        if (!weight_is_zero(by_location[id]))
            array_push(&lines, (struct line_weight){
                                   profile->frames.items[profile->locations.items[id].first_frame],
                                   by_location[id]});
    free(by_location);
    if (!weight_is_zero(weights->items[STACK_EMPTY]))
        array_push(&lines,
                   (struct line_weight){{FUNCTION_UNPLACED, NO_ID}, weights->items[STACK_EMPTY]});

    line_weights_rank(&lines);
    return lines;
}

static void add_row(struct table *table, const struct stack_weights *weights,
                    const struct line_weight *line)
{
    const struct profile *profile = weights->profile;
    struct profile_frame frame = line->frame;
    struct row *row =
        table_add_row(table, (uint64_t)frame.function << 32 | hash_pair(frame.file, frame.line));
    row->function = frame.function;
    if (frame.function != FUNCTION_UNPLACED)
        row->object = profile->functions.items[frame.function].object;
    row->file = frame.file;
    row->line = frame.line;
    weight_columns_fill(table, row, (struct function_weight){line->self}, weights->sum);
    row->cells[FUNCTION] = cell_text(function_name(profile, frame.function));
    row->cells[OBJECT] = cell_text(function_object_name(profile, frame.function));
    row->cells[PLACE] = cell_text("?");
    row->cells[FILE_PATH] = cell_text("");
    row->cells[LINE] = cell_integer(frame.line);
    if (frame.file == NO_ID)
        return;
    const char *path = profile->files.items[frame.file];
    row->cells[FILE_PATH] = cell_text(path);
    row->cells[PLACE] = cell_text(file_base_name(path));
    if (frame.line)
        row->cells[PLACE] =
            cell_text(table_format(table, "%s:%u", file_base_name(path), frame.line));
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)error;
    weight_columns_set(table, columns, COUNT_OF(columns), STRESS_SELF_ALONE);
    struct stack_weights weights = stack_weights_of(selection, request->metric);
    struct line_weights lines = list_lines(&weights);
    bool any_line = false;
    array_each (line, &lines) {
        add_row(table, &weights, line);
        any_line |= line->frame.line != 0;
    }
    if (lines.count && !any_line)
        table_add_note(table,
                       "None of these samples has a source line, which takes a recording by "
                       "hotspan of a binary "
                       "built with -g, or with its debug file. The rows are whole functions.");
    main_callers_remark(table, &weights);
    weight_columns_explain(table, &weights, request->metric);
    array_free(&lines);
    stack_weights_free(&weights);
    return true;
}

const struct view lines_view = {
    "lines", "The hottest source lines", VIEW_METRIC, NEEDS_SYMBOLS | NEEDS_LINES | NEEDS_BINARIES,
    build,
};
