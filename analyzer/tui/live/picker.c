#include "tui/live/picker.h"

#include "base/clock.h"
#include "tui/live/process_list.h"
#include "tui/terminal/terminal.h"
#include "tui/widgets/hints.h"
#include "tui/widgets/line_editor.h"
#include "tui/widgets/list.h"

enum { REFRESH_MS = 1500, COMPLAINT_ROWS = 5 };

struct picker {
    struct process_list processes;
    struct list list;
    const char *complaint;
    char *sought;
    bool done;
    pid_t chosen;
};

static uint64_t situation(const struct picker *picker)
{
    return IN_PICKER | IN_TABLE | AT_TOP | (picker->sought ? WITH_SEARCH : 0);
}

static void draw(struct picker *picker)
{
    struct rect area = {0, 0, terminal_width(), terminal_height()}, whole = area;
    terminal_begin_frame();
    struct pen title = pen_at(rect_take_top(&area, 1), 0);
    pen_text(&title, ROLE_STRONG, "Choose a process to record ");
    pen_repeat(&title, theme_style(ROLE_FAINT), theme_glyph(GLYPH_RULE), area.width);
    struct rect bottom = rect_take_bottom(&area, 1);
    if (picker->complaint) {
        int rows = pen_paragraph((struct rect){.width = area.width}, ROLE_ERROR, picker->complaint);
        pen_paragraph(rect_take_bottom(&area, MIN(rows, COMPLAINT_ROWS)), ROLE_ERROR,
                      picker->complaint);
    }
    list_draw(&picker->list, area, picker->sought);
    if (!line_editor_is_open())
        hints_draw(pen_at(bottom, 0), situation(picker), 0);
    terminal_end_frame(line_editor_is_open() ? line_editor_draw(whole) : -1, bottom.y);
}

static void search(struct picker *picker, int direction)
{
    if (picker->sought && !list_search(&picker->list, picker->sought, direction))
        picker->complaint = "No process matches; only your own are listed.";
}

static void press(struct picker *picker, int key)
{
    const struct key_binding *binding = keymap_find(key, situation(picker));
    const struct row *row = list_current(&picker->list);
    if (!binding || list_act(&picker->list, binding->action))
        return;
    if (binding->action == ACTION_SEARCH)
        line_editor_begin("/", "", false);
    else if (binding->action == ACTION_MATCH_NEXT || binding->action == ACTION_MATCH_PREVIOUS)
        search(picker, binding->action == ACTION_MATCH_NEXT ? 1 : -1);
    else if (binding->action == ACTION_REPAINT)
        terminal_forget_contents();
    else if (binding->action == ACTION_OPEN && row)
        picker->chosen = (pid_t)row->id;
    picker->done = picker->chosen || binding->action == ACTION_QUIT;
}

static void take_input(struct picker *picker, const struct input *input)
{
    enum mouse_gesture gesture = input->mouse.gesture;
    picker->complaint = NULL;
    if (line_editor_is_open()) {
        line_editor_feed(input);
        free(picker->sought);
        picker->sought = *line_editor_text() ? memory_string(line_editor_text()) : NULL;
        search(picker, 0);
    } else if (input->key != INPUT_MOUSE) {
        press(picker, input->key);
    } else if (gesture == MOUSE_WHEEL_UP || gesture == MOUSE_WHEEL_DOWN) {
        press(picker, gesture == MOUSE_WHEEL_UP ? INPUT_UP : INPUT_DOWN);
    } else if (list_click(&picker->list, &input->mouse)) {
        press(picker, INPUT_ENTER);
    }
}

/* Gives the next key, with Ctrl-C for a terminal that is gone. False at the deadline or a resize.
 */
static bool next_input(struct input *input, int64_t deadline_ns)
{
    if (input_read(input))
        return true;
    bool gone = input_wait(-1, deadline_ns) & WAKE_HANGUP;
    *input = (struct input){CONTROL('C')};
    return (terminal_take_signals() & TERMINAL_INTERRUPTED) || gone || input_read(input);
}

pid_t picker_choose(const char *complaint)
{
    struct picker picker = {.complaint = complaint};
    for (int64_t due_ns = 0; !picker.done;) {
        if (clock_monotonic_ns() >= due_ns) {
            struct table table = {0};
            process_list_read(&picker.processes, &table);
            list_replace(&picker.list, &table);
            due_ns = clock_monotonic_ns() + REFRESH_MS * NS_PER_MS;
        }
        draw(&picker);
        struct input input;
        if (next_input(&input, due_ns))
            take_input(&picker, &input);
    }
    line_editor_free();
    list_free(&picker.list);
    process_list_free(&picker.processes);
    free(picker.sought);
    return picker.chosen;
}

bool picker_ask_consent(void)
{
    struct input input;
    do {
        struct rect area = {0, 0, terminal_width(), terminal_height()};
        terminal_begin_frame();
        struct pen pen = pen_at(rect_take_bottom(&area, 1), 0);
        pen_paragraph(area, ROLE_PLAIN,
                      "This system denies perf_event, so sampling would use ptrace, which stops "
                      "each running thread for a moment and slows it by a few percent.\n"
                      "`hotspan doctor` says what it risks here, and how to allow perf_event.");
        pen_text(&pen, ROLE_WARNING, "Attach with ptrace?");
        pen_text(&pen, ROLE_KEY, "  y");
        pen_text(&pen, ROLE_PLAIN, " yes");
        pen_text(&pen, ROLE_KEY, "  n");
        pen_text(&pen, ROLE_PLAIN, " no");
        terminal_end_frame(-1, 0);
    } while (!next_input(&input, INT64_MAX) || input.key == INPUT_MOUSE);
    return input.key == 'y' || input.key == 'Y';
}
