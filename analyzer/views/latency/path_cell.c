#include "views/latency/path_cell.h"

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
