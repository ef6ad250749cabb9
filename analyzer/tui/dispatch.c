#include "tui/dispatch.h"

#include "tui/frame.h"
#include "tui/pages/menus.h"
#include "tui/pages/text_page.h"
#include "tui/questions.h"
#include "tui/screen.h"
#include "tui/subject.h"
#include "tui/terminal/terminal.h"
#include "tui/widgets/hints.h"

enum { WHEEL_ROWS = 3 };

static void toggle_mark(struct screen *screen)
{
    char *name = screen->marking ? screen->marking : questions_fresh_name(screen, "mark");
    bool starts = !screen->marking;
    screen->marking = NULL;
    if (screen_run(screen,
                   (const char *[]){"label", name, "-t", starts ? "start" : "stop", NULL})) {
        screen_say(screen, ROLE_PLAIN,
                   starts ? "Started the label %s; m stops it."
                          : "Stopped the label %s; under 6 Labels, i includes and x excludes it.",
                   name);
        screen->marking = starts ? memory_string(name) : NULL;
    }
    free(name);
}

static void toggle_metric(struct screen *screen)
{
    if (screen->metric == METRIC_CPU && !(screen->session->profile->traits & STREAM_STATES)) {
        screen_say(screen, ROLE_WARNING,
                   "This experiment holds no waiting time; record without --no-waits.");
        return;
    }
    screen->metric = screen->metric == METRIC_CPU ? METRIC_WALL : METRIC_CPU;
    screen_say(screen, ROLE_PLAIN, "Functions, tree and flame graph now count %s.",
               screen->metric == METRIC_CPU ? "CPU time" : "wall time: running and waiting");
    screen_invalidate(screen);
}

static void cancel(struct screen *screen)
{
    if (screen->sought) {
        free(screen->sought);
        screen->sought = NULL;
    } else if (screen_has_range(screen)) {
        screen->session->range = (struct interval){0};
    } else if (!navigation_is_at_top(&screen->navigation)) {
        navigation_back(screen);
    }
}

static void act_on_screen(struct screen *screen, const struct key_binding *binding, int key)
{
    enum tab tab = navigation_tab(&screen->navigation);
    tab = tab == TAB_COUNT ? screen->navigation.tab : tab;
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
    case ACTION_METRIC:
        toggle_metric(screen);
        break;
    case ACTION_OUTPUT:
        navigation_push(screen, text_page_of_output());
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
        navigation_push(screen, menus_views_page());
        break;
    case ACTION_HELP:
        navigation_push(screen, text_page_of_help());
        break;
    case ACTION_REPAINT:
        terminal_forget_contents();
        break;
    case ACTION_CANCEL:
        cancel(screen);
        break;
    case ACTION_BACK:
        navigation_back(screen);
        break;
    case ACTION_QUIT:
        questions_ask_quit(screen);
        break;
    default:
        break;
    }
}

static void press(struct screen *screen, int key)
{
    const struct key_binding *binding = keymap_find(key, screen_situation(screen));
    struct page *page = navigation_page(&screen->navigation);
    if (!binding || (page->kind->act && page->kind->act(page, screen, binding->action)))
        return;
    if (!subject_act(screen, binding->action))
        act_on_screen(screen, binding, key);
}

static void turn_wheel(struct screen *screen, const struct mouse *mouse)
{
    struct page *page = navigation_page(&screen->navigation);
    if ((page->situation & IN_TIMELINE) && page->kind->click(page, screen, mouse))
        return;
    for (int i = 0; page->kind->act && i < (page->situation & IN_FLAME ? 1 : WHEEL_ROWS); i++)
        page->kind->act(page, screen, mouse->gesture == MOUSE_WHEEL_UP ? ACTION_UP : ACTION_DOWN);
}

static void click(struct screen *screen, const struct mouse *mouse)
{
    const struct screen_layout *layout = &screen->layout;
    struct page *page = navigation_page(&screen->navigation);
    bool pressed = mouse->gesture == MOUSE_PRESS;
    if (mouse->gesture == MOUSE_WHEEL_UP || mouse->gesture == MOUSE_WHEEL_DOWN)
        turn_wheel(screen, mouse);
    else if (strip_click(screen, mouse))
        return;
    else if (pressed && rect_contains(layout->tabs, mouse->x, mouse->y))
        press(screen, frame_tab_key_at(screen, mouse->x));
    else if (pressed && rect_contains(layout->hints, mouse->x, mouse->y))
        press(screen, hints_key_at(layout->hints.width, screen_situation(screen),
                                   mouse->y - layout->hints.y, mouse->x));
    else if (page->kind->click && page->kind->click(page, screen, mouse))
        press(screen, INPUT_ENTER);
}

void dispatch_input(struct screen *screen, const struct input *input)
{
    if (input->key != INPUT_MOUSE || input->mouse.gesture != MOUSE_RELEASE)
        screen->message.count = 0;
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
