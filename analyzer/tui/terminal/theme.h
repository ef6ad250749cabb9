/* Colours and glyphs by their meaning, fitted to what the terminal and the locale can show.
 * Text keeps to middle tones, and whatever has a background sets its foreground too, so that one
 * theme serves light and dark terminals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum emphasis { BOLD = 1 << 0, DIM = 1 << 1, REVERSE = 1 << 2, UNDERLINE = 1 << 3 };

struct style {
    int16_t foreground, background; /* -1 is the terminal's own */
    uint8_t emphasis;
};

enum role {
    ROLE_PLAIN,
    ROLE_STRONG,
    ROLE_FAINT,
    ROLE_ACCENT,
    ROLE_KEY,
    ROLE_HEADING,
    ROLE_TAB,
    ROLE_CURSOR, /* the chosen row */
    ROLE_RANGE,  /* behind the chosen stretch of time */
    ROLE_MATCH,
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_ERROR,
    ROLE_HOT,
    ROLE_WARM,
    ROLE_MILD,
    ROLE_FASTER,
    ROLE_RUNNING,
    ROLE_KERNEL,
    ROLE_PREEMPTED,
    ROLE_BLOCKED,
    ROLE_MPI,
    ROLE_COUNT,
};

enum glyph {
    GLYPH_ELLIPSIS,
    GLYPH_LIVE,
    GLYPH_INTERVAL,
    GLYPH_INTERVAL_PART,
    GLYPH_INTERVAL_DROPPED,
    GLYPH_OPEN_END,
    GLYPH_RULE,
    GLYPH_DIVIDER,
    GLYPH_RANGE, /* the chosen stretch of time, where there is no colour */
    GLYPH_CARET,
    GLYPH_FOLDED,
    GLYPH_UNFOLDED,
    GLYPH_ASCENDING,
    GLYPH_DESCENDING,
    GLYPH_INLINED,
    GLYPH_BLOCKED,
    GLYPH_PREEMPTED,
    GLYPH_MPI,
    GLYPH_PLUS_MINUS,
    GLYPH_LEFT_RIGHT,
    GLYPH_COUNT,
};

/* Call once the terminal is open. Before that there is no colour, and only ASCII. */
void theme_prepare(void);
bool theme_has_colour(void);
bool theme_has_unicode(void);

struct style theme_style(enum role role);
/* `style` on the background of `role`, in its own colour if that can be read there. */
struct style theme_style_on(struct style style, enum role role);
/* For a share of the whole, from 0 to 1: the larger, the hotter. */
struct style theme_heat(double share);
/* A colour of its own for each of a few labels or timers. */
struct style theme_series(uint32_t index);
/* A flame graph's box: `hue` picks among families of colours, `shade` within one. */
struct style theme_flame(uint32_t hue, uint32_t shade, bool inlined);
/* A box that stands for no binary. */
struct style theme_flame_neutral(void);
/* From -1 (much faster, blue) through 0 to 1 (much slower, red). */
struct style theme_flame_change(double change);
/* Makes `style` the one that curses draws in. */
void theme_apply(struct style style);

const char *theme_glyph(enum glyph glyph);
/* A cell filled from the bottom, or from the left, by 0 to 8 eighths. */
const char *theme_column_glyph(int eighths);
const char *theme_bar_glyph(int eighths);
