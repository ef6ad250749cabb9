#include "tui/terminal/theme.h"

#include <curses.h>
#include <langinfo.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

enum palette { PALETTE_NONE, PALETTE_BASIC, PALETTE_256, PALETTE_COUNT };
enum { OWN = -1, BLACK, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, WHITE };

static const struct style styles[ROLE_COUNT][PALETTE_COUNT] = {
    [ROLE_PLAIN] = {{OWN, OWN}, {OWN, OWN}, {OWN, OWN}},
    [ROLE_STRONG] = {{OWN, OWN, BOLD}, {OWN, OWN, BOLD}, {OWN, OWN, BOLD}},
    [ROLE_FAINT] = {{OWN, OWN, DIM}, {OWN, OWN, DIM}, {244, OWN}},
    [ROLE_ACCENT] = {{OWN, OWN}, {CYAN, OWN}, {32, OWN}},
    [ROLE_KEY] = {{OWN, OWN, BOLD}, {CYAN, OWN, BOLD}, {32, OWN, BOLD}},
    [ROLE_HEADING] = {{OWN, OWN, UNDERLINE}, {OWN, OWN, UNDERLINE}, {244, OWN, BOLD}},
    [ROLE_TAB] = {{OWN, OWN, REVERSE}, {BLACK, CYAN}, {231, 31, BOLD}},
    [ROLE_CURSOR] = {{OWN, OWN, REVERSE}, {BLACK, CYAN}, {231, 24}},
    [ROLE_RANGE] = {{OWN, OWN, UNDERLINE}, {WHITE, BLUE}, {231, 239}},
    [ROLE_MATCH] = {{OWN, OWN, BOLD | UNDERLINE}, {WHITE, MAGENTA, BOLD}, {231, 127, BOLD}},
    [ROLE_GOOD] = {{OWN, OWN, BOLD}, {GREEN, OWN, BOLD}, {34, OWN, BOLD}},
    [ROLE_WARNING] = {{OWN, OWN}, {MAGENTA, OWN}, {172, OWN}},
    [ROLE_ERROR] = {{OWN, OWN, BOLD}, {RED, OWN, BOLD}, {196, OWN, BOLD}},
    [ROLE_HOT] = {{OWN, OWN, BOLD}, {RED, OWN, BOLD}, {202, OWN, BOLD}},
    [ROLE_WARM] = {{OWN, OWN}, {YELLOW, OWN}, {172, OWN}},
    [ROLE_MILD] = {{OWN, OWN}, {GREEN, OWN}, {71, OWN}},
    [ROLE_FASTER] = {{OWN, OWN}, {CYAN, OWN}, {33, OWN}},
    [ROLE_RUNNING] = {{OWN, OWN}, {GREEN, OWN}, {35, OWN}},
    [ROLE_KERNEL] = {{OWN, OWN}, {RED, OWN}, {167, OWN}},
    [ROLE_PREEMPTED] = {{OWN, OWN}, {YELLOW, OWN}, {172, OWN}},
    [ROLE_BLOCKED] = {{OWN, OWN}, {BLUE, OWN}, {68, OWN}},
    [ROLE_MPI] = {{OWN, OWN}, {MAGENTA, OWN}, {134, OWN}},
};

static const char *const glyphs[GLYPH_COUNT][2] = {
    [GLYPH_ELLIPSIS] = {"~", "…"},
    [GLYPH_LIVE] = {"*", "●"},
    [GLYPH_INTERVAL] = {"=", "━"},
    [GLYPH_INTERVAL_PART] = {"|", "╸"},
    [GLYPH_INTERVAL_DROPPED] = {"-", "┄"},
    [GLYPH_OPEN_END] = {">", "▶"},
    [GLYPH_RULE] = {"-", "─"},
    [GLYPH_DIVIDER] = {"|", "▏"},
    [GLYPH_RANGE] = {"/", "░"},
    [GLYPH_CARET] = {"|", "│"},
    [GLYPH_FOLDED] = {"+", "▸"},
    [GLYPH_UNFOLDED] = {"-", "▾"},
    [GLYPH_ASCENDING] = {"^", "▴"},
    [GLYPH_DESCENDING] = {"v", "▾"},
    [GLYPH_INLINED] = {".", "·"},
    [GLYPH_BLOCKED] = {"-", "─"},
    [GLYPH_PREEMPTED] = {"%", "▒"},
    [GLYPH_MPI] = {"m", "≈"},
    [GLYPH_PLUS_MINUS] = {"+-", "±"},
    [GLYPH_LEFT_RIGHT] = {"h l", "←→"},
};

static enum palette palette;
static bool unicode;

void theme_prepare(void)
{
    unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    palette = PALETTE_NONE;
    if (!text_wants_colour(stdout) || !has_colors() || start_color() == ERR)
        return;
    use_default_colors();
    /* Above 256, colour numbers are red, green and blue values, and only the first 8 are names. */
    palette = COLORS == 256 ? PALETTE_256 : COLORS >= 8 ? PALETTE_BASIC : PALETTE_NONE;
}

bool theme_has_colour(void)
{
    return palette != PALETTE_NONE;
}

bool theme_has_unicode(void)
{
    return unicode;
}

struct style theme_style(enum role role)
{
    return styles[role][palette];
}

struct style theme_style_on(struct style style, enum role role)
{
    struct style ground = theme_style(role);
    if (style.foreground != OWN && style.foreground != ground.background)
        ground.foreground = style.foreground;
    return ground;
}

struct style theme_heat(double share)
{
    return theme_style(share >= 0.2 ? ROLE_HOT : share >= 0.05 ? ROLE_WARM : ROLE_MILD);
}

struct style theme_series(uint32_t index)
{
    static const int16_t basic[] = {MAGENTA, CYAN, YELLOW, GREEN, RED};
    static const int16_t rich[] = {134, 37, 172, 168, 69, 106};
    struct style style = theme_style(ROLE_PLAIN);
    if (palette == PALETTE_BASIC)
        style.foreground = basic[index % COUNT_OF(basic)];
    if (palette == PALETTE_256)
        style.foreground = rich[index % COUNT_OF(rich)];
    return style;
}

static struct style filled(int16_t basic, int16_t rich)
{
    if (palette == PALETTE_NONE)
        return theme_style(ROLE_PLAIN);
    if (palette == PALETTE_256)
        return (struct style){16, rich};
    return (struct style){basic == BLUE ? WHITE : BLACK, basic};
}

struct style theme_flame(uint32_t hue, uint32_t shade, bool inlined)
{
    static const struct {
        int16_t basic, shades[3], inlined;
    } hues[] = {
        {YELLOW, {208, 214, 215}, 223}, {GREEN, {71, 107, 114}, 157},
        {GREEN, {73, 74, 80}, 159},     {MAGENTA, {140, 141, 176}, 189},
        {RED, {174, 210, 211}, 224},    {GREEN, {142, 143, 185}, 229},
    };
    /* The first family is kept for the program itself. */
    size_t family = hue ? 1 + (hue - 1) % (COUNT_OF(hues) - 1) : 0;
    const int16_t *rich = inlined ? &hues[family].inlined : &hues[family].shades[shade % 3];
    return filled(hues[family].basic, *rich);
}

struct style theme_flame_neutral(void)
{
    return filled(WHITE, 250);
}

struct style theme_flame_change(double change)
{
    static const int16_t slower[] = {224, 217, 210, 203}, faster[] = {189, 153, 111, 69};
    if (fabs(change) < 0.02)
        return theme_flame_neutral();
    size_t step = (size_t)MIN(fabs(change) * 4, 3);
    return change > 0 ? filled(RED, slower[step]) : filled(BLUE, faster[step]);
}

void theme_apply(struct style style)
{
    attr_t attributes = (style.emphasis & BOLD ? A_BOLD : 0) | (style.emphasis & DIM ? A_DIM : 0) |
                        (style.emphasis & REVERSE ? A_REVERSE : 0) |
                        (style.emphasis & UNDERLINE ? A_UNDERLINE : 0);
    int pair = 0;
    if (style.foreground != OWN || style.background != OWN)
        pair = alloc_pair(style.foreground, style.background);
    attr_set(attributes, (short)MAX(pair, 0), NULL);
}

const char *theme_glyph(enum glyph glyph)
{
    return glyphs[glyph][unicode];
}

const char *theme_column_glyph(int eighths)
{
    static const char *const columns[2][9] = {{" ", "_", ".", ":", ":", "+", "+", "*", "#"},
                                              {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    return columns[unicode][MAX(0, MIN(eighths, 8))];
}

const char *theme_bar_glyph(int eighths)
{
    static const char *const bars[2][9] = {{" ", ".", ".", ".", ":", ":", ":", "#", "#"},
                                           {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"}};
    return bars[unicode][MAX(0, MIN(eighths, 8))];
}
