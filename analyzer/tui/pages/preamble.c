#include "tui/pages/preamble.h"

#include "tui/widgets/list.h"
#include "views/cell_format.h"
#include "views/text_fit.h"

/* The rows keep at least this many lines, with their heading, if they can use them. */
enum { ROWS_KEPT = 5 };

struct room {
    struct rect *area;
    int spare; /* rows */
    bool whole;
};

static int claim(struct room *room, int wanted)
{
    int granted = MAX(MIN(wanted, room->spare), 0);
    room->spare -= granted;
    room->whole &= granted == wanted;
    return granted;
}

static int rows_for(const struct room *room, const char *text)
{
    return pen_paragraph((struct rect){.width = room->area->width}, ROLE_PLAIN, text);
}

static void draw_text(struct room *room, enum role role, const char *text)
{
    pen_paragraph(rect_take_top(room->area, claim(room, rows_for(room, text))), role, text);
}

static void draw_facts(struct room *room, const struct table *table)
{
    struct buffer text = {0};
    array_each (fact, &table->facts) {
        if (!fact->column.title || fact->cell.type == CELL_NULL ||
            !column_is_for_people(&fact->column))
            continue;
        buffer_format(&text, "%s%s: ", text.count ? "   " : "", fact->column.title);
        cell_format(&text, &fact->column, &fact->cell, TEXT_ANY_WIDTH);
    }
    draw_text(room, ROLE_PLAIN, buffer_text(&text));
    buffer_free(&text);
}

/* A part is shown whole or not at all. */
static void draw_part(struct room *room, const struct table *part)
{
    if (!part->rows.count || (part->key && !part->title))
        return;
    int wanted = (part->title != NULL) + list_has_heading(part) + (int)MIN(part->rows.count, 1000);
    if (wanted > room->spare) {
        room->whole = false;
        return;
    }
    int gap = wanted < room->spare;
    claim(room, wanted + gap);
    struct rect area = (part->leads ? rect_take_top : rect_take_bottom)(room->area, wanted + gap);
    rect_take_top(&area, part->leads ? 0 : gap);
    if (part->title) {
        struct pen pen = pen_at(rect_take_top(&area, 1), 0);
        pen_text(&pen, ROLE_STRONG, part->title);
    }
    struct list list = {.table = *part, .passive = true};
    list_draw(&list, area, NULL);
    list.table = (struct table){0};
    list_free(&list);
}

bool preamble_draw(const struct table *table, struct rect *area)
{
    struct room room = {area, 0, true};
    int needed = table->rows.count ? (int)MIN(table->rows.count + 1, ROWS_KEPT)
                 : table->if_empty ? rows_for(&room, table->if_empty) + 1
                                   : 0;
    room.spare = area->height - MIN(needed, (area->height + 1) / 2 + (area->height < 6));
    if (table->headline)
        draw_text(&room, ROLE_PLAIN, table->headline);
    draw_facts(&room, table);
    array_each (note, &table->notes)
        draw_text(&room, ROLE_WARNING, *note);
    array_each (part, &table->parts)
        if ((*part)->leads)
            draw_part(&room, *part);
    for (size_t i = table->parts.count; i--;)
        if (!table->parts.items[i]->leads)
            draw_part(&room, table->parts.items[i]);
    return room.whole;
}
