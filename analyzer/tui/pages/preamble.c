#include "tui/pages/preamble.h"

#include "tui/pages/why_chart.h"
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

bool preamble_shows_part(const struct table *part)
{
    return part->rows.count && (part->title || !part->key);
}

static int head_rows(const struct table *part)
{
    return 1 + (part->title != NULL) + list_has_heading(part);
}

/* Of a part that is too long, the first rows. */
static void draw_part(struct room *room, const struct table *part)
{
    if (!preamble_shows_part(part))
        return;
    int head = head_rows(part);
    int rows = MIN((int)MIN(part->rows.count, 1000), room->spare - head);
    if (rows < 1)
        return;
    claim(room, head + rows);
    struct rect area = (part->leads ? rect_take_top : rect_take_bottom)(room->area, head + rows);
    (part->leads ? rect_take_bottom : rect_take_top)(&area, 1);
    if (part->title) {
        struct pen pen = pen_at(rect_take_top(&area, 1), 0);
        pen_text(&pen, ROLE_STRONG, part->title);
        if ((size_t)rows < part->rows.count)
            pen_format(&pen, ROLE_FAINT, "  %d of %zu", rows, part->rows.count);
    }
    struct list list = {.table = *part, .passive = true};
    list_draw(&list, area, NULL);
    list.table = (struct table){0};
    list_free(&list);
}

bool preamble_draw(const struct table *table, struct rect *area)
{
    struct room room = {area, 0, true};
    int wanted = table->rows.count ? (int)MIN(table->rows.count + 1, 1000)
                 : table->if_empty ? rows_for(&room, table->if_empty) + 1
                                   : 0;
    room.spare = area->height - MIN(MIN(wanted, ROWS_KEPT), (area->height + 1) / 2);
    if (table->headline)
        draw_text(&room, ROLE_PLAIN, table->headline);
    draw_facts(&room, table);
    array_each (note, &table->notes)
        draw_text(&room, ROLE_WARNING, *note);
    if (why_chart_is_in(table) && room.spare >= WHY_CHART_LEAST_ROWS) {
        int rows = MIN(MAX(room.spare / 2, WHY_CHART_LEAST_ROWS), WHY_CHART_MOST_ROWS);
        why_chart_draw(table, rect_take_top(area, claim(&room, rows)));
    }
    if (!table->parts.count || !table->parts.items[0]->outranks)
        room.spare = MIN(room.spare, MAX(area->height - wanted, area->height * 2 / 5));
    array_each (part, &table->parts) {
        if ((*part)->leads)
            draw_part(&room, *part);
        else if (preamble_shows_part(*part))
            wanted += head_rows(*part) + (int)MIN((*part)->rows.count, 1000);
    }
    area->height = MIN(area->height, MAX(wanted, ROWS_KEPT));
    for (size_t i = table->parts.count; i--;)
        if (!table->parts.items[i]->leads)
            draw_part(&room, table->parts.items[i]);
    return room.whole;
}
