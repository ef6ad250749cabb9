#include "tui/terminal/pen.h"

#include <ctype.h>
#include <curses.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

struct rect rect_take_top(struct rect *area, int rows)
{
    struct rect taken = *area;
    taken.height = MAX(0, MIN(rows, area->height));
    area->y += taken.height;
    area->height -= taken.height;
    return taken;
}

struct rect rect_take_bottom(struct rect *area, int rows)
{
    struct rect taken = *area;
    taken.height = MAX(0, MIN(rows, area->height));
    area->height -= taken.height;
    taken.y += area->height;
    return taken;
}

bool rect_contains(struct rect area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

/* One character of a text as it is shown: itself, or spelled out. */
struct shown {
    wchar_t text[12];
    int width;
    size_t bytes; /* that it takes in the text */
};

static struct shown show(const char *text)
{
    if (*text >= ' ' && *text <= '~')
        return (struct shown){{*text}, 1, 1};
    uint32_t code_point;
    size_t length = text_decode(text, &code_point);
    struct shown shown = {.bytes = MAX(length, 1)};
    char raw[5] = {0};
    memcpy(raw, text, shown.bytes);
    struct buffer printable = {0};
    text_add_printable(&printable, raw);
    if (printable.items[0] == '\\') {
        for (; (size_t)shown.width < printable.count; shown.width++)
            shown.text[shown.width] = (unsigned char)printable.items[shown.width];
    } else {
        int width = theme_has_unicode() ? wcwidth((wchar_t)code_point) : -1;
        shown.text[0] = width < 0 ? L'?' : (wchar_t)code_point;
        shown.width = width < 0 ? 1 : width;
    }
    buffer_free(&printable);
    return shown;
}

/* Stops counting once past `enough`. */
static int measure_up_to(const char *text, int enough)
{
    int width = 0;
    while (*text && width <= enough) {
        struct shown shown = show(text);
        width += shown.width;
        text += shown.bytes;
    }
    return width;
}

int pen_measure(const char *text)
{
    return measure_up_to(text, 1 << 24);
}

const char *pen_after(const char *text, int columns)
{
    while (*text && columns > 0) {
        struct shown shown = show(text);
        columns -= shown.width;
        text += shown.bytes;
    }
    return text;
}

const char *pen_find(const char *text, const char *sought)
{
    if (!sought || !*sought)
        return NULL;
    for (const char *letter = sought; *letter; letter++)
        if (isupper((unsigned char)*letter))
            return strstr(text, sought);
    return strcasestr(text, sought);
}

struct pen pen_at(struct rect area, int row)
{
    bool inside = row >= 0 && row < area.height;
    return (struct pen){area.x, area.y + row, inside ? area.x + area.width : area.x};
}

int pen_room(const struct pen *pen)
{
    return MAX(pen->limit - pen->x, 0);
}

void pen_highlight(struct pen *pen, enum role role)
{
    pen->overridden = true;
    pen->override = theme_style(role);
    struct pen filler = *pen;
    pen_repeat(&filler, pen->override, " ", pen_room(pen));
}

struct pen pen_split(struct pen *pen, int width)
{
    struct pen part = *pen;
    pen_skip(pen, width);
    part.limit = pen->x;
    return part;
}

void pen_skip(struct pen *pen, int columns)
{
    pen->x += MAX(0, MIN(columns, pen_room(pen)));
}

static void put(struct pen *pen, const struct shown *shown)
{
    mvaddwstr(pen->y, pen->x, shown->text);
    pen->x += shown->width;
}

void pen_styled(struct pen *pen, struct style style, const char *text)
{
    int room = pen_room(pen);
    if (!room)
        return;
    if (pen->overridden)
        style = pen->override;
    bool cut = measure_up_to(text, room) > room;
    int start = pen->x, limit = pen->limit - cut;
    const char *match = pen_find(text, pen->sought), *match_end = NULL;
    theme_apply(style);
    while (*text) {
        if (match_end && text >= match_end) {
            theme_apply(style);
            match = pen_find(text, pen->sought);
            match_end = NULL;
        }
        if (match && !match_end && text >= match) {
            theme_apply(theme_style(ROLE_MATCH));
            match_end = match + strlen(pen->sought);
        }
        struct shown shown = show(text);
        if (pen->x + shown.width > limit)
            break;
        /* A combining mark joins the cell before it, which must be this text's. */
        if (shown.width || pen->x > start)
            put(pen, &shown);
        text += shown.bytes;
    }
    if (cut) {
        struct shown ellipsis = show(theme_glyph(GLYPH_ELLIPSIS));
        put(pen, &ellipsis);
        pen->x = pen->limit;
    }
}

void pen_text(struct pen *pen, enum role role, const char *text)
{
    pen_styled(pen, theme_style(role), text);
}

void pen_format(struct pen *pen, enum role role, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_text(pen, role, text);
}

void pen_right(struct pen *pen, struct style style, const char *text)
{
    pen_skip(pen, pen_room(pen) - measure_up_to(text, pen_room(pen)));
    pen_styled(pen, style, text);
}

void pen_repeat(struct pen *pen, struct style style, const char *glyph, int count)
{
    struct shown shown = show(glyph);
    theme_apply(pen->overridden ? pen->override : style);
    for (; count > 0 && shown.width <= pen_room(pen); count--)
        put(pen, &shown);
}

void pen_bar(struct pen *pen, struct style style, double share)
{
    if (!(share > 0))
        return;
    int eighths = MAX(1, (int)lround(MIN(share, 1) * pen_room(pen) * 8));
    pen_repeat(pen, style, theme_bar_glyph(8), eighths / 8);
    pen_repeat(pen, style, theme_bar_glyph(eighths % 8), eighths % 8 != 0);
}

size_t pen_row_bytes(const char *text, int width)
{
    size_t length = 0, at_space = 0;
    while (text[length] && text[length] != '\n') {
        struct shown shown = show(text + length);
        /* A number stays with its unit. */
        if (text[length] == ' ' &&
            !(at_space && text[length - 1] >= '0' && text[length - 1] <= '9'))
            at_space = length;
        width -= shown.width;
        if (width < 0 && length)
            return at_space ? at_space : length;
        length += shown.bytes;
    }
    return length;
}

int pen_paragraph(struct rect area, enum role role, const char *text)
{
    int rows = 0;
    for (; *text; rows++) {
        size_t length = pen_row_bytes(text, area.width);
        if (rows < area.height) {
            bool last = rows == area.height - 1;
            char *row = memory_substring(text, last ? strcspn(text, "\n") : length);
            struct pen pen = pen_at(area, rows);
            pen_text(&pen, role, row);
            free(row);
        }
        text += length + (text[length] == ' ' || text[length] == '\n');
    }
    return rows;
}
