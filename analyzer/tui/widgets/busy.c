#include "tui/widgets/busy.h"

#include "base/clock.h"
#include "tui/terminal/input.h"
#include "tui/terminal/pen.h"
#include "tui/terminal/terminal.h"

enum { FIRST_SHOWN_MS = 300, SHOWN_EVERY_MS = 80, BAR_WIDTH = 20 };

static void draw(const char *task, uint64_t done, uint64_t total)
{
    struct pen pen = pen_at((struct rect){0, terminal_height() - 1, terminal_width(), 1}, 0);
    struct pen eraser = pen;
    pen_repeat(&eraser, theme_style(ROLE_PLAIN), " ", pen_room(&pen));
    struct pen left = pen_split(&pen, pen_room(&pen) - pen_measure(" Esc stops"));
    pen_format(&left, ROLE_PLAIN, "%s%s ", task, theme_glyph(GLYPH_ELLIPSIS));
    if (total) {
        double share = (double)done / (double)total;
        pen_format(&left, ROLE_PLAIN, "%3.0f%% ", 100 * share);
        struct pen bar = pen_split(&left, BAR_WIDTH);
        pen_bar(&bar, theme_style(ROLE_ACCENT), share);
    }
    pen_text(&pen, ROLE_KEY, " Esc");
    pen_text(&pen, ROLE_PLAIN, " stops");
    terminal_end_frame(-1, 0);
}

static bool report(struct progress *progress, const char *task, uint64_t done, uint64_t total)
{
    struct busy *busy = (struct busy *)progress;
    int64_t now_ns = clock_monotonic_ns();
    if (busy->interrupted || now_ns < busy->next_ns)
        return !busy->interrupted;
    busy->next_ns = now_ns + SHOWN_EVERY_MS * NS_PER_MS;
    busy->interrupted = terminal_take_signals() & TERMINAL_INTERRUPTED;
    for (struct input input; !busy->interrupted && input_read_fresh(&input);) {
        busy->interrupted = input.key == INPUT_ESCAPE || input.key == 'q' || input.key == 'Q';
        if (!busy->interrupted)
            input_postpone(&input);
    }
    draw(task, done, total);
    return !busy->interrupted;
}

struct busy busy_begin(void)
{
    return (struct busy){{report}, clock_monotonic_ns() + FIRST_SHOWN_MS * NS_PER_MS};
}
