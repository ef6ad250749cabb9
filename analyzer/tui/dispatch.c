#include "tui/dispatch.h"

#include "analysis/metric_text.h"
#include "tui/frame.h"
#include "tui/navigation.h"
#include "tui/pages/menus.h"
#include "tui/pages/table_page.h"
#include "tui/pages/text_page.h"
#include "tui/questions.h"
#include "tui/subject_actions.h"
#include "tui/terminal/terminal.h"
#include "tui/widgets/hints.h"

enum { WHEEL_ROWS = 3 };

static void toggle_mark(struct screen *screen)
{
    char *name = screen->marking ? screen->marking : questions_fresh_name(screen, "mark");
    bool starts = !screen->marking;
    screen->marking = NULL;
    if (context_run(&screen->context,
                    (const char *[]){"label", name, "-t", starts ? "start" : "stop", NULL})) {
        context_say(&screen->context, ROLE_PLAIN,
                    starts ? "Started the label %s; m stops it."
                           : "Stopped the label %s; under 6 Labels, i includes and x excludes it.",
                    name);
        screen->marking = starts ? memory_string(name) : NULL;
    }
    free(name);
}

static void next_metric(struct screen *screen)
{
    struct page_context *context = &screen->context;
    const struct profile *profile = context->session->profile;
    enum metric next = context->metric;
    do
        next = (enum metric)((next + 1) % profile->metrics.count);
    while (next != context->metric && !profile_has_metric(profile, next));
    if (next == context->metric) {
        context_say(context, ROLE_WARNING,
                    "This experiment holds no waiting time; record without --no-waits.");
        return;
    }
    context->metric = next;
    context_say(context, ROLE_PLAIN, "Functions, tree and flame graph now count %s%s.",
                metric_title(profile, next), next == METRIC_WALL ? ": running and waiting" : "");
    screen_invalidate(screen);
}

static void cancel(struct screen *screen)
{
    if (screen->context.sought) {
        context_end_search(&screen->context);
    } else if (context_has_range(&screen->context)) {
        screen->context.session->range = (struct interval){0};
    } else if (!screen_is_at_top(screen)) {
        screen_back(screen);
    }
}

/* A view that needs more than the cursor can tell is begun at the prompt. */
static void choose_view(struct screen *screen)
{
    const struct view *view = view_catalog[table_page_row(screen_page(screen))->id];
    struct view_request request = {0};
    screen_back(screen);
    screen_catch_up(screen);
    if (view->options & VIEW_FUNCTION)
        request.function_id_plus_one = screen_subject(screen).function + 1;
    if (view->options & VIEW_BASE ||
        (view->options & VIEW_FUNCTION && !request.function_id_plus_one)) {
        char *line = memory_format("%s %s", view->name, view->options & VIEW_BASE ? "--base " : "");
        questions_ask_command(screen, line);
        free(line);
    } else {
        navigation_open(screen, view, &request);
    }
}

static void act_on_screen(struct screen *screen, const struct key_binding *binding, int key)
{
    enum tab tab = screen_tab(screen);
    tab = tab == TAB_COUNT ? screen->tab : tab;
    switch (binding->action) {
    case ACTION_COMMAND:
        questions_run_line(screen, binding->text);
        break;
    case ACTION_PROMPT:
        questions_ask_command(screen, binding->text);
        break;
    case ACTION_SEARCH:
        questions_ask_search(screen);
        break;
    case ACTION_MATCH_NEXT:
    case ACTION_MATCH_PREVIOUS:
        questions_search(screen, binding->action == ACTION_MATCH_NEXT ? 1 : -1);
        break;
    case ACTION_LABEL_RANGE:
        questions_ask_label_name(screen);
        break;
    case ACTION_MARK:
        toggle_mark(screen);
        break;
    case ACTION_FREEZE:
        screen->frozen = !screen->frozen;
        break;
    case ACTION_RECENT:
        screen->shows_recent = !screen->shows_recent;
        screen_invalidate(screen);
        break;
    case ACTION_IDLE:
        screen->context.counts_idle = !screen->context.counts_idle;
        context_say(&screen->context, ROLE_PLAIN, "Wall time now %s threads that wait for work.",
                    screen->context.counts_idle ? "counts" : "leaves out");
        screen_invalidate(screen);
        break;
    case ACTION_METRIC:
        next_metric(screen);
        break;
    case ACTION_SKIP_SHARED:
        screen->context.skips_shared = !screen->context.skips_shared;
        screen_invalidate(screen);
        break;
    case ACTION_PLACE:
        navigation_show_place(screen, (size_t)(key - OVERVIEW_FIRST_KEY));
        break;
    case ACTION_FOLD_RECURSION:
        screen->context.fold_recursion ^= true;
        screen_invalidate(screen);
        break;
    case ACTION_OUTPUT:
        screen_push(screen, text_page_of_output());
        break;
    case ACTION_TAB:
        navigation_go(screen, (enum tab)(key - '1'));
        break;
    case ACTION_NEXT_TAB:
        navigation_go(screen, (tab + 1) % TAB_COUNT);
        break;
    case ACTION_PREVIOUS_TAB:
        navigation_go(screen, (tab + TAB_COUNT - 1) % TAB_COUNT);
        break;
    case ACTION_VIEWS:
        screen_push(screen, menus_views_page());
        break;
    case ACTION_CHOOSE_VIEW:
        choose_view(screen);
        break;
    case ACTION_HELP:
        screen_push(screen, text_page_of_help());
        break;
    case ACTION_REPAINT:
        terminal_forget_contents();
        break;
    case ACTION_CANCEL:
        cancel(screen);
        break;
    case ACTION_BACK:
        screen_back(screen);
        break;
    case ACTION_QUIT:
        questions_ask_quit(screen);
        break;
    default:
        break;
    }
}

static bool act_on_page(struct screen *screen, enum action action)
{
    struct page *page = screen_page(screen);
    struct page *opened = page->kind->open ? page->kind->open(page, action) : NULL;
    /* Secondary tables take turns in front of their view. */
    bool leaves_part = action == ACTION_NEXT_PART && page->situation & IN_PART;
    if (leaves_part)
        screen_back(screen);
    if (opened)
        screen_push(screen, opened);
    return leaves_part || opened ||
           (page->kind->act && page->kind->act(page, &screen->context, action));
}

/* A key's action is offered to the page, then to what the cursor is on, then to the screen. */
static void press(struct screen *screen, int key)
{
    const struct key_binding *binding = keymap_find(key, screen_situation(screen));
    if (binding && !act_on_page(screen, binding->action) && !subject_act(screen, binding->action))
        act_on_screen(screen, binding, key);
}

static void turn_wheel(struct screen *screen, const struct mouse *mouse)
{
    struct page *page = screen_page(screen);
    if ((page->situation & IN_TIMELINE) && page->kind->click(page, &screen->context, mouse))
        return;
    for (int i = 0; page->kind->act && i < (page->situation & IN_FLAME ? 1 : WHEEL_ROWS); i++)
        page->kind->act(page, &screen->context,
                        mouse->gesture == MOUSE_WHEEL_UP ? ACTION_UP : ACTION_DOWN);
}

static bool click_strip(struct screen *screen, const struct mouse *mouse)
{
    struct interval range;
    bool taken = strip_click(&screen->strip, mouse, &range);
    if (range.start_ns < range.stop_ns)
        navigation_select_time(screen, range);
    return taken;
}

static void click(struct screen *screen, const struct mouse *mouse)
{
    const struct screen_layout *layout = &screen->layout;
    struct page *page = screen_page(screen);
    bool pressed = mouse->gesture == MOUSE_PRESS;
    if (mouse->gesture == MOUSE_WHEEL_UP || mouse->gesture == MOUSE_WHEEL_DOWN)
        turn_wheel(screen, mouse);
    else if (click_strip(screen, mouse))
        return;
    else if (pressed && rect_contains(layout->tabs, mouse->x, mouse->y))
        press(screen, frame_tab_key_at(screen, mouse->x));
    else if (pressed && rect_contains(layout->hints, mouse->x, mouse->y))
        press(screen, hints_key_at(layout->hints.width, screen_situation(screen),
                                   mouse->y - layout->hints.y, mouse->x));
    else if (page->kind->click && page->kind->click(page, &screen->context, mouse))
        press(screen, INPUT_ENTER);
}

void dispatch_input(struct screen *screen, const struct input *input)
{
    if (input->key != INPUT_MOUSE || input->mouse.gesture != MOUSE_RELEASE)
        screen->context.message.count = 0;
    warnings_acknowledge(&screen->warnings);
    if (screen->question) {
        questions_answer(screen, input);
    } else if (!screen->layout.page.height) {
        /* Nothing was drawn, so there is nothing for a key to act on. */
        const struct key_binding *binding = keymap_find(input->key, AT_TOP);
        if (binding && binding->action == ACTION_QUIT)
            questions_ask_quit(screen);
    } else if (input->key == INPUT_MOUSE) {
        click(screen, &input->mouse);
    } else if (input->meta) {
        /* No key is bound with Alt, so this was Esc and then a key, in quick succession. */
        press(screen, INPUT_ESCAPE);
        screen_catch_up(screen);
        press(screen, input->key);
    } else {
        press(screen, input->key);
    }
}
