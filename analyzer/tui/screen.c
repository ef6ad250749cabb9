#include "tui/screen.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "commands/command.h"

void screen_free(struct screen *screen)
{
    navigation_free(&screen->navigation);
    strip_free(&screen->strip);
    if (screen->recent)
        selection_destroy(screen->recent);
    interval_set_free(&screen->kept_times);
    caveats_free(&screen->caveats);
    buffer_free(&screen->message);
    free(screen->marking);
    free(screen->sought);
    free(screen->seen.filter);
}

struct selection *screen_select_within(const struct screen *screen, const char *term,
                                       struct error *error)
{
    const char *filter = screen->session->selection->filter;
    char *text = *filter ? memory_format("(%s) && %s", filter, term) : memory_string(term);
    struct selection *selection = selection_create(screen->session->profile, text, error);
    free(text);
    return selection;
}

static void select_recent(struct screen *screen)
{
    const struct profile *profile = screen->session->profile;
    if (screen->recent)
        selection_destroy(screen->recent);
    screen->recent = NULL;
    screen->shows_recent &= profile->recording;
    if (!screen->shows_recent)
        return;
    struct error error = {0};
    int64_t start_ns = MAX(profile->duration_ns - SCREEN_RECENT_SECONDS * NS_PER_SECOND, 0);
    char *term = memory_format("time in %s..", quantity_time(start_ns).text);
    screen->recent = screen_select_within(screen, term, &error);
    if (!screen->recent)
        screen->shows_recent = screen_fail(screen, &error);
    free(term);
}

static void follow_mark(struct screen *screen)
{
    if (!screen->marking)
        return;
    const struct label *label = label_set_find(screen->session->profile->labels, screen->marking);
    if (screen->session->profile->recording && label && label->intervals.count &&
        array_last(&label->intervals)->stop_ns == LABEL_OPEN)
        return;
    free(screen->marking);
    screen->marking = NULL;
}

static void follow_session(struct screen *screen)
{
    const struct session *session = screen->session;
    const struct profile *profile = session->profile;
    const struct selection *selection = session->selection;
    uint64_t filter_generation = screen->filter_generation;
    if (!screen->seen.filter || strcmp(screen->seen.filter, selection->filter) != 0 ||
        (selection->by_name && screen->seen.labels != profile->labels->generation) ||
        screen->seen.symbols != profile->symbol_generation)
        screen->filter_generation++;
    if (filter_generation != screen->filter_generation ||
        screen->seen.labels != profile->labels->generation ||
        screen->seen.profile == profile->generation || !profile->recording)
        screen->request_generation++;
    screen->seen.profile = profile->generation;
    free(screen->seen.filter);
    screen->seen.filter = memory_string(selection->filter);
    screen->seen.labels = profile->labels->generation;
    screen->seen.symbols = profile->symbol_generation;
    screen->seen.session = session->generation;
    screen->generation++;
    screen->kept_times.count = 0;
    selection_times(selection, &screen->kept_times);
    select_recent(screen);
    follow_mark(screen);
}

void screen_catch_up(struct screen *screen)
{
    if (!screen->seen.filter || screen->seen.session != screen->session->generation)
        follow_session(screen);
    struct page *page = navigation_page(&screen->navigation);
    /* Elsewhere a selection would seem to be a filter, and would catch a label meant for now. */
    if (!(page->situation & (IN_TIMELINE | IN_TEXT)))
        screen->session->range = (struct interval){0};
    if (page->generation != screen->generation && page->kind->rebuild)
        page->kind->rebuild(page, screen);
    page->generation = screen->generation;
    if (screen->seen.caveats == screen->generation && screen->seen.view == page->view)
        return;
    screen->seen.caveats = screen->generation;
    screen->seen.view = page->view;
    caveats_free(&screen->caveats);
    screen->caveats = (struct caveats){0};
    caveats_collect(&screen->caveats, screen_selection(screen), page->view);
}

void screen_invalidate(struct screen *screen)
{
    follow_session(screen);
}

const struct selection *screen_selection(const struct screen *screen)
{
    return screen->recent ? screen->recent : screen->session->selection;
}

const char *screen_scope(const struct screen *screen)
{
    if (screen->metric == METRIC_WALL)
        return screen->recent ? "wall time, last 5 s" : "wall time";
    return screen->recent ? "CPU time, last 5 s" : "CPU time";
}

bool screen_has_range(const struct screen *screen)
{
    return screen->session->range.start_ns < screen->session->range.stop_ns;
}

struct row screen_subject(const struct screen *screen)
{
    const struct page *page = navigation_page(&screen->navigation);
    struct row subject = page_no_subject();
    if (page->kind->subject)
        page->kind->subject(page, screen, &subject);
    return subject;
}

static uint64_t subject_situation(const struct row *subject)
{
    bool named = subject->label || subject->timer != NO_ID;
    bool function = subject->function != NO_ID;
    bool part = !function && !named && (subject->thread != NO_ID || subject->object != NO_ID);
    return (function ? ON_FUNCTION : 0) | (function && subject->line ? ON_LINE : 0) |
           (function && subject->stack != NO_ID ? ON_CAUSE : 0) | (part ? ON_PART : 0) |
           (named ? ON_NAME | (subject->label ? ON_LABEL : ON_TIMER) : 0) |
           (named && subject->instance != NO_ID ? ON_INSTANCE : 0);
}

uint64_t screen_situation(const struct screen *screen)
{
    const struct session *session = screen->session;
    struct row subject = screen_subject(screen);
    return WITH_SESSION | navigation_page(&screen->navigation)->situation |
           subject_situation(&subject) | (navigation_is_at_top(&screen->navigation) ? AT_TOP : 0) |
           (screen_has_range(screen) ? WITH_RANGE : 0) |
           (*session->selection->filter ? WITH_FILTER : 0) |
           (screen->has_output ? WITH_OUTPUT : 0) | (screen->sought ? WITH_SEARCH : 0) |
           (session->profile->recording ? WHILE_LIVE : 0) | (screen->marking ? WHILE_MARKING : 0) |
           (screen->frozen ? WHILE_FROZEN : 0) | (screen->shows_recent ? WHILE_RECENT : 0);
}

void screen_say(struct screen *screen, enum role role, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* A warning stays in sight beside what one key went on to do. */
    bool keeps_warning = screen->message.count && screen->message.count < sizeof text &&
                         screen->message_role == ROLE_WARNING && role == ROLE_PLAIN;
    if (!keeps_warning) {
        screen->message.count = 0;
        screen->message_role = role;
    }
    buffer_format(&screen->message, "%s%s", keeps_warning ? "\n" : "", text);
}

bool screen_fail(struct screen *screen, const struct error *error)
{
    screen_say(screen, ROLE_ERROR, "%s", error->message);
    return false;
}

bool screen_run(struct screen *screen, const char *const *words)
{
    struct error error = {0};
    return command_run_words(screen->session, words, &error) || screen_fail(screen, &error);
}
