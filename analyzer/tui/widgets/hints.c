#include "tui/widgets/hints.h"

#include "tui/terminal/keymap.h"

enum { HINT_GAP = 2 };

static int hint_width(const struct key_binding *binding)
{
    struct buffer key = {0};
    keymap_add_hint_key(&key, binding);
    int width = pen_measure(buffer_text(&key)) + 1 + pen_measure(binding->hint) + HINT_GAP;
    buffer_free(&key);
    return width;
}

/* Sets in `widths`, by binding, the columns of each hint that fits and is not `shown` already. */
static void fill_row(int *widths, const int *shown, int width, uint64_t situation)
{
    int room = width + HINT_GAP;
    for (int rank = 0; rank < KEYMAP_RANKS; rank++) {
        for (size_t step = 0; step < keymap_count; step++) {
            /* The way out and the help stand last, and are the last to be given up. */
            size_t i = rank ? step : keymap_count - 1 - step;
            const struct key_binding *binding = &keymap[i];
            if (!binding->hint || binding->rank != rank || (shown && shown[i]) ||
                keymap_find(binding->keys[0], situation) != binding)
                continue;
            int wanted = hint_width(binding);
            widths[i] = wanted <= room ? wanted : 0;
            room -= widths[i];
        }
    }
}

/* For the caller to free. */
static int *lay_out(int width, uint64_t situation, int row)
{
    int *above = row ? lay_out(width, situation, 0) : NULL;
    int *widths = memory_zeroed(keymap_count, sizeof *widths);
    fill_row(widths, above, width, situation);
    free(above);
    return widths;
}

void hints_draw(struct pen pen, uint64_t situation, int row)
{
    int *widths = lay_out(pen_room(&pen), situation, row);
    for (size_t i = 0; i < keymap_count; i++) {
        if (!widths[i])
            continue;
        struct buffer key = {0};
        keymap_add_hint_key(&key, &keymap[i]);
        pen_text(&pen, ROLE_KEY, buffer_text(&key));
        pen_format(&pen, row ? ROLE_FAINT : ROLE_PLAIN, " %s", keymap[i].hint);
        pen_skip(&pen, HINT_GAP);
        buffer_free(&key);
    }
    free(widths);
}

int hints_key_at(int width, uint64_t situation, int row, int x)
{
    int *widths = lay_out(width, situation, row);
    int key = 0;
    for (size_t i = 0; i < keymap_count && !key; i++) {
        x -= widths[i];
        key = x < 0 ? keymap[i].keys[0] : 0;
    }
    free(widths);
    return key;
}
