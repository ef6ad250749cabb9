#include "tui/screen.h"

#include <assert.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"

enum { STACK_MAX = 200 };

const char *const screen_tab_names[TAB_COUNT] = {
    "Functions", "Tree", "Flame", "Source", "Timeline", "Labels", "Timers", "Threads", "Why"};

static enum tab root_tab(const struct screen *screen, const struct page *page)
{
    enum tab tab = 0;
    while (tab < TAB_COUNT && screen->roots[tab] != page)
        tab++;
    return tab;
}

static void release_unless_root(const struct screen *screen, struct page *page)
{
    if (root_tab(screen, page) == TAB_COUNT)
        page_destroy(page);
}

static void pop(struct screen *screen)
{
    assert(screen->stack.count);
    release_unless_root(screen, screen->stack.items[--screen->stack.count]);
}

void screen_free(struct screen *screen)
{
    while (screen->stack.count)
        pop(screen);
    array_free(&screen->stack);
    for (size_t tab = 0; tab < TAB_COUNT; tab++)
        page_destroy(screen->roots[tab]);
    strip_free(&screen->strip);
    context_free(&screen->context);
    warnings_free(&screen->warnings);
    free(screen->marking);
    free(screen->seen.filter);
}

struct page *screen_page(const struct screen *screen)
{
    assert(screen->roots[screen->tab]);
    return screen->stack.count ? *array_last(&screen->stack) : screen->roots[screen->tab];
}

enum tab screen_tab(const struct screen *screen)
{
    for (size_t i = screen->stack.count; i--;) {
        const struct page *page = screen->stack.items[i];
        enum tab tab = page->situation & IN_CODE  ? TAB_SOURCE
                       : page->situation & IN_WHY ? TAB_WHY
                                                  : root_tab(screen, page);
        if (tab != TAB_COUNT || page->has_no_tab)
            return tab;
    }
    return screen->tab;
}

bool screen_is_at_top(const struct screen *screen)
{
    return screen->tab == TAB_FUNCTIONS && !screen->stack.count;
}

void screen_set_root(struct screen *screen, enum tab tab, struct page *page)
{
    assert(tab < TAB_COUNT && page);
    while (screen->stack.count)
        pop(screen);
    if (page != screen->roots[tab])
        page_destroy(screen->roots[tab]);
    screen->roots[tab] = page;
    screen->tab = tab;
    context_end_search(&screen->context);
}

void screen_push(struct screen *screen, struct page *page)
{
    assert(page);
    if (screen->stack.count == STACK_MAX) {
        release_unless_root(screen, screen->stack.items[0]);
        memmove(screen->stack.items, screen->stack.items + 1, --screen->stack.count * sizeof page);
    }
    array_push(&screen->stack, page);
    context_end_search(&screen->context);
}

void screen_replace(struct screen *screen, struct page *page)
{
    if (screen->stack.count) {
        pop(screen);
        screen_push(screen, page);
    } else {
        screen_set_root(screen, screen->tab, page);
    }
}

void screen_back(struct screen *screen)
{
    if (screen->stack.count)
        pop(screen);
    else
        screen->tab = TAB_FUNCTIONS;
    context_end_search(&screen->context);
}

static void select_recent(struct screen *screen)
{
    const struct profile *profile = screen->context.session->profile;
    if (screen->context.recent)
        selection_destroy(screen->context.recent);
    screen->context.recent = NULL;
    screen->shows_recent &= profile->recording;
    if (!screen->shows_recent)
        return;
    struct error error = {0};
    int64_t start_ns = MAX(profile->duration_ns - CONTEXT_RECENT_SECONDS * NS_PER_SECOND, 0);
    char *term = memory_format("time in %s..", quantity_time(start_ns).text);
    screen->context.recent = context_select_within(&screen->context, term, &error);
    if (!screen->context.recent)
        screen->shows_recent = context_fail(&screen->context, &error);
    free(term);
}

static void follow_mark(struct screen *screen)
{
    if (!screen->marking)
        return;
    const struct label *label =
        label_set_find(screen->context.session->profile->labels, screen->marking);
    if (screen->context.session->profile->recording && label && label->intervals.count &&
        array_last(&label->intervals)->stop_ns == LABEL_OPEN)
        return;
    free(screen->marking);
    screen->marking = NULL;
}

static void mark_pages(struct screen *screen, enum page_state state)
{
    for (size_t tab = 0; tab < TAB_COUNT; tab++)
        if (screen->roots[tab])
            screen->roots[tab]->state = MAX(screen->roots[tab]->state, state);
    array_each (page, &screen->stack)
        (*page)->state = MAX((*page)->state, state);
    screen->caveats_are_current = false;
}

static void follow_session(struct screen *screen)
{
    struct page_context *context = &screen->context;
    const struct profile *profile = context->session->profile;
    const struct selection *selection = context->session->selection;
    bool labels_changed = screen->seen.labels != profile->labels->generation;
    bool keeps_others = !screen->seen.filter ||
                        strcmp(screen->seen.filter, selection->filter) != 0 ||
                        (selection->by_name && labels_changed) ||
                        screen->seen.symbols != profile->symbol_generation;
    bool only_grew = profile->recording && screen->seen.profile != profile->generation &&
                     !keeps_others && !labels_changed;
    mark_pages(screen, only_grew ? PAGE_BEHIND : PAGE_STALE);
    context->filter_generation += keeps_others;

    free(screen->seen.filter);
    screen->seen.filter = memory_string(selection->filter);
    screen->seen.profile = profile->generation;
    screen->seen.labels = profile->labels->generation;
    screen->seen.symbols = profile->symbol_generation;
    screen->seen.session = context->session->generation;
    context->kept_times.count = 0;
    selection_times(selection, &context->kept_times);
    select_recent(screen);
    follow_mark(screen);
}

void screen_catch_up(struct screen *screen)
{
    struct page_context *context = &screen->context;
    if (!screen->seen.filter || screen->seen.session != context->session->generation)
        follow_session(screen);
    struct page *page = screen_page(screen);
    /* Elsewhere a selection would seem to be a filter, and would catch a label meant for now. */
    if (!(page->situation & (IN_TIMELINE | IN_TEXT)))
        context->session->range = (struct interval){0};
    if (screen_is_at_top(screen))
        overview_rows_update(&screen->overview_rows, context, page->state);
    if (page->state != PAGE_CURRENT && page->kind->rebuild)
        page->kind->rebuild(page, context);
    page->state = PAGE_CURRENT;
    if (screen->caveats_are_current && screen->caveats_view == page->view)
        return;
    screen->caveats_are_current = true;
    screen->caveats_view = page->view;
    enum metric metric =
        !page->view || page->view->options & VIEW_METRIC ? context->metric : METRIC_CPU;
    warnings_collect(&screen->warnings, selection_of_metric(context_selection(context), metric),
                     page->view);
}

void screen_invalidate(struct screen *screen)
{
    follow_session(screen);
    mark_pages(screen, PAGE_STALE);
}

struct row screen_subject(const struct screen *screen)
{
    const struct page *page = screen_page(screen);
    struct row subject = row_about_nothing();
    if (page->kind->subject)
        page->kind->subject(page, &screen->context, &subject);
    return subject;
}

static uint64_t subject_situation(const struct profile *profile, const struct row *subject)
{
    const struct label *label =
        subject->label ? label_set_find(profile->labels, subject->label) : NULL;
    bool has_texts = label && label->intervals.count && array_last(&label->intervals)->text;
    bool named = subject->label || subject->timer != NO_ID;
    bool function = subject->function != NO_ID;
    bool part = !function && !named &&
                (subject->thread != NO_ID || subject->object != NO_ID || subject->term);
    return (function ? ON_FUNCTION : 0) | (function && subject->line ? ON_LINE : 0) |
           (function && subject->stack != NO_ID ? ON_CAUSE : 0) | (part ? ON_PART : 0) |
           (has_texts ? ON_TEXTS : 0) | (subject->holder.stop_ns ? ON_HOLDER : 0) |
           (named ? ON_NAME | (subject->label ? ON_LABEL : ON_TIMER) : 0) |
           (named && subject->instance != NO_ID ? ON_INSTANCE : 0);
}

uint64_t screen_situation(const struct screen *screen)
{
    const struct session *session = screen->context.session;
    struct row subject = screen_subject(screen);
    return WITH_SESSION | screen_page(screen)->situation |
           subject_situation(session->profile, &subject) | (screen_is_at_top(screen) ? AT_TOP : 0) |
           (screen->layout.overview.height > 1 ? WITH_PLACES : 0) |
           (context_has_range(&screen->context) ? WITH_RANGE : 0) |
           (*session->selection->filter ? WITH_FILTER : 0) |
           (screen->context.metric == METRIC_WALL ? WITH_WALL_TIME : 0) |
           (screen->has_output ? WITH_OUTPUT : 0) | (screen->context.sought ? WITH_SEARCH : 0) |
           (session->profile->recording ? WHILE_LIVE : 0) | (screen->marking ? WHILE_MARKING : 0) |
           (screen->frozen ? WHILE_FROZEN : 0) | (screen->shows_recent ? WHILE_RECENT : 0);
}
