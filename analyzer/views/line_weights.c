#include "views/line_weights.h"

static int compare_places(const void *first, const void *second)
{
    const struct profile_frame *a = first, *b = second;
    if (a->file != b->file)
        return COMPARE(a->file, b->file);
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->function, b->function);
}

static int compare_weights(const void *first, const void *second)
{
    const struct line_weight *a = first, *b = second;
    return a->self.value != b->self.value ? COMPARE(b->self.value, a->self.value)
                                          : compare_places(a, b);
}

void line_weights_rank(struct line_weights *lines)
{
    array_sort(lines, compare_places);
    size_t kept = 0;
    array_each (line, lines) {
        if (kept && compare_places(&lines->items[kept - 1], line) == 0)
            weight_add(&lines->items[kept - 1].self, line->self);
        else
            lines->items[kept++] = *line;
    }
    lines->count = kept;
    array_sort(lines, compare_weights);
}
