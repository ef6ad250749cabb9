#include "views/latency/wait_cells.h"

struct cell path_cell(struct table *table, const struct profile *profile,
                      const struct function_list *path)
{
    const char **names = memory_zeroed(path->count + 1, sizeof *names);
    for (size_t i = 0; i < path->count; i++)
        names[i] = function_name(profile, path->items[i]);
    struct cell cell =
        cell_names(table_keep(table, names, (path->count + 1) * sizeof *names), path->count);
    free(names);
    return cell;
}

struct cell call_cell(struct table *table, const struct profile *profile, uint32_t function)
{
    if (function == FUNCTION_UNPLACED || !call_site_is_system(profile, function))
        return cell_text(function_name(profile, function));
    struct buffer name = {0};
    call_site_add_name(&name, profile, function);
    struct cell cell = cell_text(table_keep_text(table, buffer_text(&name)));
    buffer_free(&name);
    return cell;
}

static struct cell holder_cell(struct table *table, const struct profile *profile,
                               const struct wait_holder *holders, size_t count)
{
    if (!count)
        return (struct cell){0};
    const struct profile_thread *thread = &profile->threads.items[holders->thread];
    const struct table_fact members[] = {
        {{"pid"}, cell_integer(thread->id.pid)},
        {{"tid"}, cell_integer(thread->id.tid)},
        {{"thread"}, cell_text(thread->name)},
        {{"function"},
         cell_text(holders->function == NO_ID ? NULL : function_name(profile, holders->function))},
        {{"holder"}, holder_cell(table, profile, holders + 1, count - 1)},
    };
    /* The last key is there only in a chain. */
    return (struct cell){CELL_RECORD, .count = COUNT_OF(members) - (count == 1),
                         .members = table_keep(table, members, sizeof members)};
}

void wait_cells_fill(struct table *table, struct row *row, size_t first, unsigned flags,
                     const struct profile *profile, const struct wait_summary *summary)
{
    struct cell *cells = row->cells + first;
    struct column *columns = table->columns.items + first;
    row->flags |= summary->is_estimate ? ROW_ESTIMATED : 0;
    if (summary->object) {
        cells[WAIT_ON] = cells[WAIT_ON_TEXT] = cell_text(summary->object->name);
        columns[WAIT_ON_TEXT].flags = COLUMN_FOR_PEOPLE | flags;
    }
    if (!summary->holder_count)
        return;
    struct buffer text = {0};
    wait_add_holder(&text, profile, &summary->holders[0]);
    cells[WAIT_HOLDER_TEXT] = cell_text(table_keep_text(table, buffer_text(&text)));
    cells[WAIT_HOLDER] = holder_cell(table, profile, summary->holders, summary->holder_count);
    columns[WAIT_HOLDER_TEXT].flags = COLUMN_FOR_PEOPLE | flags;
    const struct wait_holder *first_holder = &summary->holders[0];
    row->holder = (struct row_holder){first_holder->thread, first_holder->time.start_ns,
                                      first_holder->time.stop_ns};
    buffer_free(&text);
}
