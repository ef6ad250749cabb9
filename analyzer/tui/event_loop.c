#include "tui/event_loop.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "commands/command.h"
#include "commands/prompt.h"
#include "tui/dispatch.h"
#include "tui/follower.h"
#include "tui/frame.h"
#include "tui/live/collector.h"
#include "tui/navigation.h"
#include "tui/pages/text_page.h"
#include "tui/terminal/terminal.h"
#include "tui/widgets/busy.h"
#include "tui/widgets/line_editor.h"

/* Keys that come faster than they can be shown are all acted on, and shown this often. */
enum { LONGEST_UNSHOWN_MS = 50 };

struct event_loop {
    struct screen screen;
    struct follower follower;
    struct busy busy;
    int cursor_x;
};

static bool show_view(void *screen, const struct view *view, const struct view_request *request,
                      struct error *error)
{
    return navigation_show_view(screen, view, request, error);
}

static bool show_screen(void *screen, const char *name, const struct view_request *request,
                        struct error *error)
{
    return navigation_show_screen(screen, name, request, error);
}

static bool time_function(void *context, const char *name, struct error *error)
{
    struct screen *screen = context;
    bool timed;
    if (!collector_toggle_timing(screen->collector, name, &timed, error))
        return false;
    if (timed)
        navigation_go(screen, TAB_TIMERS);
    context_say(&screen->context, ROLE_PLAIN,
                timed ? "Timing each call of %s; B stops it." : "%s is no longer timed.", name);
    return true;
}

static void show_text(void *screen, const char *text)
{
    screen_push(screen, text_page_create("Help", text));
}

static void notice(void *context, enum notice_kind kind, const char *message)
{
    struct screen *screen = context;
    context_say(&screen->context, kind == NOTICE_WARNING ? ROLE_WARNING : ROLE_PLAIN, "%s",
                message);
}

/* Each key acts on the screen as the keys before it left it, so each is followed by this. */
static void draw(struct event_loop *loop)
{
    screen_catch_up(&loop->screen);
    loop->cursor_x = frame_draw(&loop->screen);
}

static void take_input(struct event_loop *loop, const struct input *input)
{
    loop->busy = busy_begin();
    dispatch_input(&loop->screen, input);
    draw(loop);
}

static void take_keys(struct event_loop *loop)
{
    int64_t until_ns = clock_monotonic_ns() + LONGEST_UNSHOWN_MS * NS_PER_MS;
    for (struct input input; !loop->screen.quit && input_read(&input);) {
        take_input(loop, &input);
        if (clock_monotonic_ns() > until_ns) {
            terminal_end_frame(loop->cursor_x, terminal_height() - 1);
            until_ns = clock_monotonic_ns() + LONGEST_UNSHOWN_MS * NS_PER_MS;
        }
    }
}

static void look_again(struct event_loop *loop)
{
    struct screen *screen = &loop->screen;
    struct error error = {0};
    bool was_recording = screen->context.session->profile->recording;
    follower_rearm(&loop->follower);
    if (!(screen->frozen ? session_refresh_labels : session_refresh)(screen->context.session,
                                                                     &error)) {
        context_fail(&screen->context, &error);
        screen->frozen |= loop->busy.interrupted;
    }
    if (was_recording && !screen->context.session->profile->recording && screen->collector &&
        collector_command_lives(screen->collector))
        context_say(&screen->context, ROLE_WARNING,
                    "The recording has ended, and the command runs on.");
    /* The command's output grows without the session's knowing. */
    if (screen_page(screen)->situation & IN_TEXT && !screen->frozen)
        screen_page(screen)->state = PAGE_STALE;
    follower_schedule(&loop->follower, screen->context.session->profile);
}

static void watch_collector(struct event_loop *loop)
{
    struct screen *screen = &loop->screen;
    char *ending = screen->collector ? collector_take_ending(screen->collector) : NULL;
    if (!ending)
        return;
    context_say(&screen->context, ROLE_WARNING, "%s", ending);
    follower_notice(&loop->follower);
    free(ending);
}

static void turn(struct event_loop *loop)
{
    terminal_end_frame(loop->cursor_x, terminal_height() - 1);
    unsigned wake = input_wait(follower_fd(&loop->follower), loop->follower.due_ns);
    unsigned signals = terminal_take_signals();
    loop->busy = busy_begin();
    loop->screen.quit = wake & WAKE_HANGUP;
    if (wake & WAKE_OTHER)
        follower_notice(&loop->follower);
    if (signals & TERMINAL_RESIZED)
        draw(loop);
    take_keys(loop);
    if (loop->follower.due_ns == INT64_MAX) /* a command may have begun a download */
        follower_schedule(&loop->follower, loop->screen.context.session->profile);
    if (signals & TERMINAL_INTERRUPTED)
        take_input(loop, &(struct input){CONTROL('C')});
    if (!loop->screen.quit &&
        (clock_monotonic_ns() >= loop->follower.due_ns || (signals & TERMINAL_CHILD_ENDED))) {
        watch_collector(loop);
        look_again(loop);
        draw(loop);
    }
}

static void describe_shown(void *context, struct view_request *request)
{
    struct screen *screen = context;
    const struct page *page = screen_page(screen);
    if (page->request && page->view->options & VIEW_BASE)
        *request = *page->request;
    request->metric = screen->context.metric;
    request->fold_recursion = screen->context.fold_recursion;
}

static struct session *open_session(const struct session_plan *plan, struct error *error)
{
    struct busy busy = busy_begin();
    terminal_begin_frame();
    struct session *session = session_open(plan, &busy.progress, error);
    if (!session && busy.interrupted)
        error_set(error, "interrupted while loading; `hotspan report -f 'time in A..B'` reads "
                         "only a part of a long experiment");
    return session;
}

bool event_loop_run(const struct session_plan *plan, struct collector *collector,
                    const char *const *command, struct error *error)
{
    struct session *session = open_session(plan, error);
    if (!session)
        return false;
    const struct experiment *experiment = session->profile->experiment;
    struct event_loop loop = {
        .screen = {.context = {session, profile_default_metric(session->profile)},
                   .collector = collector},
        .follower = follower_begin(session->profile),
        .busy = busy_begin(),
    };
    loop.screen.has_output =
        experiment && faccessat(experiment->folder_fd, EXPERIMENT_OUTPUT, R_OK, 0) == 0;
    session->front_end =
        (struct front_end){show_view, show_screen, show_text, notice, &loop.screen, describe_shown};
    session->front_end.time_function = loop.screen.collector ? time_function : NULL;
    session->progress = &loop.busy.progress;
    prompt_begin(session);
    navigation_go(&loop.screen, TAB_FUNCTIONS);
    screen_catch_up(&loop.screen);
    bool began = !command || command_run_words(session, command, error);
    loop.screen.quit = !began;
    draw(&loop);
    while (!loop.screen.quit)
        turn(&loop);

    line_editor_free();
    prompt_end();
    follower_end(&loop.follower);
    screen_free(&loop.screen);
    session_close(session);
    return began;
}
