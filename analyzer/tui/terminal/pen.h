/* Drawing along one row. All text, ours or others', reaches the terminal through here: it is made
 * printable, measured in columns, and never passes the pen's limit. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "tui/terminal/theme.h"

struct rect {
    int x, y, width, height;
};

/* Cuts up to `rows` rows off an area and returns them. */
struct rect rect_take_top(struct rect *area, int rows);
struct rect rect_take_bottom(struct rect *area, int rows);
bool rect_contains(struct rect area, int x, int y);

struct pen {
    int x, y;
    int limit; /* the first column that is not its own */
    /* With `overridden`, everything is drawn in `override`, as on the chosen row. */
    bool overridden;
    struct style override;
    const char *sought; /* drawn as a match wherever it occurs, or NULL */
};

/* A row outside the area gives a pen with no room. */
struct pen pen_at(struct rect area, int row);
int pen_room(const struct pen *pen);
/* Fills the rest of the row with the role's style, in which all that follows is then drawn. */
void pen_highlight(struct pen *pen, enum role role);
/* A pen for the next `width` columns, which `pen` steps over. */
struct pen pen_split(struct pen *pen, int width);
void pen_skip(struct pen *pen, int columns);

/* Text that does not fit ends in an ellipsis. */
void pen_styled(struct pen *pen, struct style style, const char *text);
void pen_text(struct pen *pen, enum role role, const char *text);
void pen_format(struct pen *pen, enum role role, const char *format, ...) PRINTF_LIKE(3, 4);
/* Against the limit. */
void pen_right(struct pen *pen, struct style style, const char *text);
void pen_repeat(struct pen *pen, struct style style, const char *glyph, int count);
/* A bar over `share` of the pen's room. */
void pen_bar(struct pen *pen, struct style style, double share);

/* The columns that text takes when drawn. */
int pen_measure(const char *text);
/* What is left of `text` without its first `columns` columns. */
const char *pen_after(const char *text, int columns);
/* Where `sought` first occurs, or NULL. Case matters only if it has a capital letter. */
const char *pen_find(const char *text, const char *sought);

/* The bytes of `text` that go on a row of `width` columns, up to a newline or a space. */
size_t pen_row_bytes(const char *text, int width);
/* Draws text over as many rows as it needs and the area has, broken at newlines and spaces.
 * Returns the rows that it needs; an area without height only measures. */
int pen_paragraph(struct rect area, enum role role, const char *text);
