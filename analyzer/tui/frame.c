#include "tui/frame.h"

#include <stdio.h>
#include <string.h>

#include "analysis/function_name.h"
#include "base/clock.h"
#include "tui/header.h"
#include "tui/pages/timeline_page.h"
#include "tui/terminal/terminal.h"
#include "tui/widgets/hints.h"
#include "tui/widgets/line_editor.h"
#include "views/text_fit.h"

enum { LEAST_WIDTH = 24, LEAST_HEIGHT = 7, ROOMY_HEIGHT = 16, MESSAGE_ROWS = 5 };

static struct screen_layout lay_out(const struct screen *screen, struct rect area)
{
    struct screen_layout layout = {0};
    int height = area.height;
    layout.header = rect_take_top(&area, 1);
    layout.strip = rect_take_top(&area, strip_height(&screen->context, height));
    layout.tabs = rect_take_top(&area, 1);
    layout.title = rect_take_top(&area, 1);
    layout.message = rect_take_bottom(&area, 1);
    layout.hints = height >= ROOMY_HEIGHT ? rect_take_bottom(&area, 1) : layout.message;
    if (screen_is_at_top(screen) && height >= ROOMY_HEIGHT)
        layout.overview = rect_take_top(&area, overview_rows_height(&screen->overview_rows));
    layout.page = area;
    return layout;
}

/* The columns for a tab's name and the gap after it: whole names if they fit, else beginnings. */
static int tab_width(const struct screen *screen, enum tab tab, int width, int *letters)
{
    enum { WHOLE_SPACED = 88, WHOLE = 80, SHORT = 59 };
    int length = (int)strlen(screen_tab_names[tab]);
    bool current = tab == screen_tab(screen);
    *letters = width >= WHOLE || current ? length : width >= SHORT ? MIN(length, 3) : 0;
    if (width < WHOLE && !current && (tab == TAB_TIMELINE || tab == TAB_TIMERS) && *letters)
        *letters = width >= SHORT + 6 ? 6 : 3;
    return 1 + (*letters ? 1 + *letters : 0) + (width >= WHOLE_SPACED || !*letters ? 2 : 1);
}

static void draw_tabs(const struct screen *screen, struct pen pen)
{
    int width = pen_room(&pen);
    for (enum tab tab = 0; tab < TAB_COUNT; tab++) {
        int letters;
        struct pen place = pen_split(&pen, tab_width(screen, tab, width, &letters));
        bool current = tab == screen_tab(screen);
        pen_format(&place, current ? ROLE_TAB : ROLE_KEY, "%u", tab + 1);
        if (letters)
            pen_format(&place, current ? ROLE_TAB : ROLE_PLAIN, " %.*s", letters,
                       screen_tab_names[tab]);
    }
}

int frame_tab_key_at(const struct screen *screen, int x)
{
    for (enum tab tab = 0; tab < TAB_COUNT; tab++) {
        int letters;
        x -= tab_width(screen, tab, screen->layout.tabs.width, &letters);
        if (x < 0)
            return '1' + (int)tab;
    }
    return 0;
}

static void draw_title(const struct screen *screen, const struct page *page, struct pen pen)
{
    struct buffer caveats = {0};
    int width = pen_room(&pen), title_width = pen_measure(page->title);
    int room = MAX(width - title_width - 4, width / 4);
    warnings_add_text(&screen->warnings, &caveats, room);
    int caveats_width = MIN(pen_measure(buffer_text(&caveats)), room);
    struct pen left = pen_split(&pen, width - caveats_width - (caveats_width > 0));
    pen_text(&left, ROLE_STRONG, page->title);
    pen_skip(&left, 1);
    pen_repeat(&left, theme_style(ROLE_FAINT), theme_glyph(GLYPH_RULE), width);
    pen_skip(&pen, 1);
    pen_text(&pen, ROLE_WARNING, buffer_text(&caveats));
    buffer_free(&caveats);
}

static void clear(struct rect area)
{
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(area, row);
        pen_repeat(&pen, theme_style(ROLE_PLAIN), " ", area.width);
    }
}

/* A long message grows upwards, over the page. */
static void draw_message(struct screen *screen, struct rect area)
{
    const char *text = buffer_text(&screen->context.message);
    int rows = pen_paragraph((struct rect){.width = area.width}, ROLE_PLAIN, text);
    area = rect_take_bottom(&area, MIN(rows, MESSAGE_ROWS));
    clear(area);
    pen_paragraph(area, screen->context.message_role, text);
}

/* A name that the page had to shorten is spelled out as far as the row allows. */
static bool draw_long_name(const struct screen *screen, struct pen pen)
{
    struct row subject = screen_subject(screen);
    const struct profile *profile = screen->context.session->profile;
    bool is_process = subject.flags & ROW_WHOLE_PROCESS && subject.thread != NO_ID;
    const char *name =
        is_process
            ? profile->processes.items[profile->threads.items[subject.thread].process].command
        : subject.function != NO_ID ? function_name(profile, subject.function)
                                    : NULL;
    if (!name || pen_measure(name) <= pen_room(&pen) * 2 / 5)
        return false;
    struct buffer text = {0};
    (is_process ? text_fit_command : text_fit_function)(&text, name, (size_t)pen_room(&pen));
    pen_text(&pen, ROLE_FAINT, buffer_text(&text));
    buffer_free(&text);
    return true;
}

static void draw_end_question(struct pen pen)
{
    bool brief = pen_room(&pen) < 72;
    pen_text(&pen, ROLE_WARNING, brief ? "End it?" : "End the command that was launched?");
    pen_text(&pen, ROLE_KEY, "  y");
    pen_text(&pen, ROLE_PLAIN, " yes");
    pen_text(&pen, ROLE_KEY, "  l");
    pen_text(&pen, ROLE_PLAIN, brief ? " leave it" : " leave it running");
    pen_text(&pen, ROLE_KEY, "  n");
    pen_text(&pen, ROLE_PLAIN, " stay");
}

static int draw_bottom(struct screen *screen, struct rect area)
{
    struct screen_layout *layout = &screen->layout;
    bool shared = layout->hints.y == layout->message.y;
    if (!screen->question)
        hints_draw(pen_at(layout->hints, 0), screen_situation(screen), 0);
    if (screen->question == QUESTION_END_COMMAND) {
        draw_end_question(pen_at(layout->message, 0));
    } else if (screen->question) {
        struct rect above = area;
        rect_take_bottom(&above, 1);
        draw_message(screen, above);
        return line_editor_draw(area);
    } else if (screen->context.message.count) {
        draw_message(screen, area);
    } else if (!shared && !draw_long_name(screen, pen_at(layout->message, 0))) {
        hints_draw(pen_at(layout->message, 0), screen_situation(screen), 1);
        layout->hints.height++;
    }
    return -1;
}

static struct interval window_in_view(const struct screen *screen)
{
    const struct page *page = screen_page(screen);
    int64_t end_ns = screen->context.session->profile->duration_ns;
    if (page->situation & IN_TIMELINE)
        return timeline_page_window(page);
    if (screen->context.recent)
        return (struct interval){end_ns - CONTEXT_RECENT_SECONDS * NS_PER_SECOND, end_ns};
    return (struct interval){0};
}

int frame_draw(struct screen *screen)
{
    struct rect area = {0, 0, terminal_width(), terminal_height()};
    struct page *page = screen_page(screen);
    terminal_begin_frame();
    if (area.width < LEAST_WIDTH || area.height < LEAST_HEIGHT) {
        screen->layout = (struct screen_layout){0};
        if (screen->question == QUESTION_END_COMMAND)
            draw_end_question(pen_at(area, 0));
        else
            pen_paragraph(area, ROLE_WARNING, "The window is too small. Q quits.");
        return -1;
    }
    struct screen_layout *layout = &screen->layout;
    *layout = lay_out(screen, area);
    header_draw(screen, pen_at(layout->header, 0));
    strip_draw(&screen->strip, &screen->context, layout->strip, window_in_view(screen));
    draw_tabs(screen, pen_at(layout->tabs, 0));
    overview_rows_draw(&screen->overview_rows, screen->context.session->profile, layout->overview);
    page->kind->draw(page, &screen->context, layout->page);
    draw_title(screen, page, pen_at(layout->title, 0));
    return draw_bottom(screen, area);
}
