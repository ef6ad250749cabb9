#include "tui/widgets/scroll.h"

void scroll_fit(struct scroll *scroll, size_t count, int height)
{
    size_t rows = (size_t)MAX(height, 1);
    scroll->count = count;
    scroll->cursor = MIN(scroll->cursor, count ? count - 1 : 0);
    if (!scroll->height && scroll->cursor >= rows)
        scroll->top = scroll->cursor - rows / 2;
    else if (!scroll->height)
        scroll->top = 0;
    scroll->height = rows;
    if (scroll->cursor >= scroll->top + rows)
        scroll->top = scroll->cursor + 1 - rows;
    scroll->top = MIN(MIN(scroll->top, scroll->cursor), count > rows ? count - rows : 0);
}

void scroll_jump(struct scroll *scroll, size_t row)
{
    scroll->cursor = row;
    if (row < scroll->top || row >= scroll->top + scroll->height)
        scroll->top = row - MIN(row, scroll->height / 2);
}

static void move(struct scroll *scroll, bool down, size_t rows, bool with_window)
{
    size_t last = scroll->count ? scroll->count - 1 : 0;
    scroll->cursor =
        down ? MIN(scroll->cursor + rows, last) : scroll->cursor - MIN(rows, scroll->cursor);
    if (with_window)
        scroll->top = down ? scroll->top + rows : scroll->top - MIN(rows, scroll->top);
}

bool scroll_act(struct scroll *scroll, enum action action)
{
    if (action == ACTION_UP || action == ACTION_DOWN)
        move(scroll, action == ACTION_DOWN, 1, false);
    else if (action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN)
        move(scroll, action == ACTION_PAGE_DOWN, scroll->height, true);
    else if (action == ACTION_HALF_UP || action == ACTION_HALF_DOWN)
        move(scroll, action == ACTION_HALF_DOWN, (scroll->height + 1) / 2, true);
    else if (action == ACTION_FIRST || action == ACTION_LAST)
        move(scroll, action == ACTION_LAST, scroll->count, false);
    else
        return false;
    return true;
}

size_t scroll_search_row(const struct scroll *scroll, int direction, size_t step)
{
    if (direction < 0)
        return (scroll->cursor + scroll->count - 1 - step) % scroll->count;
    return (scroll->cursor + (size_t)direction + step) % scroll->count;
}
