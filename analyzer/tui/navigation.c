#include "tui/navigation.h"

#include <string.h>

#include "analysis/function_name.h"
#include "tui/pages/flame_page.h"
#include "tui/pages/menus.h"
#include "tui/pages/table_page.h"
#include "tui/pages/text_page.h"
#include "tui/pages/timeline_page.h"
#include "tui/pages/tree_page.h"
#include "tui/screen.h"
#include "tui/subject.h"

enum { TRAIL_MAX = 200 };

const char *const navigation_tab_names[TAB_COUNT] = {
    "Functions", "Tree", "Flame", "Source", "Timeline", "Labels", "Timers", "Threads", "Why"};

static enum tab root_tab(const struct navigation *navigation, const struct page *page)
{
    enum tab tab = 0;
    while (tab < TAB_COUNT && navigation->roots[tab] != page)
        tab++;
    return tab;
}

static void let_go(const struct navigation *navigation, struct page *page)
{
    if (root_tab(navigation, page) == TAB_COUNT)
        page_destroy(page);
}

static void clear_trail(struct navigation *navigation)
{
    array_each (page, &navigation->trail)
        let_go(navigation, *page);
    navigation->trail.count = 0;
}

void navigation_free(struct navigation *navigation)
{
    clear_trail(navigation);
    array_free(&navigation->trail);
    for (size_t tab = 0; tab < TAB_COUNT; tab++)
        page_destroy(navigation->roots[tab]);
}

struct page *navigation_page(const struct navigation *navigation)
{
    return navigation->trail.count ? *array_last(&navigation->trail)
                                   : navigation->roots[navigation->tab];
}

enum tab navigation_tab(const struct navigation *navigation)
{
    for (size_t i = navigation->trail.count; i--;) {
        const struct page *page = navigation->trail.items[i];
        enum tab tab = page->situation & IN_CODE  ? TAB_SOURCE
                       : page->situation & IN_WHY ? TAB_WHY
                                                  : root_tab(navigation, page);
        if (tab != TAB_COUNT || page->has_no_tab)
            return tab;
    }
    return navigation->tab;
}

bool navigation_is_at_top(const struct navigation *navigation)
{
    return navigation->tab == TAB_FUNCTIONS && !navigation->trail.count;
}

static struct page *view_page(const char *name, const struct view_request *request)
{
    struct error error = {0};
    const struct view *view = view_find(name, &error);
    return view ? table_page_create(view, request) : text_page_create(name, error.message);
}

/* The source of the function under the cursor, or else of the one chosen among the functions. */
static struct page *source_page(struct screen *screen)
{
    struct row subject = screen_subject(screen);
    if (subject.function == NO_ID) {
        clear_trail(&screen->navigation);
        screen->navigation.tab = TAB_FUNCTIONS;
        screen_catch_up(screen);
        subject = screen_subject(screen);
    }
    if (subject.function == NO_ID)
        return text_page_create("Source", "There is no function to show the source of. Choose "
                                          "one under 1 Functions, or type :source NAME.");
    return subject_function_page(screen, &subject, "source");
}

static struct page *why_page(struct screen *screen)
{
    struct row subject = screen_subject(screen);
    char *name = subject_name(screen->session->profile, &subject);
    if (!name)
        name = menus_sole_why_name(screen->session->profile);
    struct page *page =
        name ? view_page("why", &(struct view_request){.label = name}) : menus_why_page();
    free(name);
    return page;
}

static struct page *create_root(struct screen *screen, enum tab tab)
{
    const struct view_request plain = {0};
    switch (tab) {
    case TAB_TREE:
        return tree_page_create();
    case TAB_FLAME:
        return flame_page_create();
    case TAB_SOURCE:
        return source_page(screen);
    case TAB_TIMELINE:
        return timeline_page_create();
    case TAB_LABELS:
        return view_page("labels", &plain);
    case TAB_TIMERS:
        return view_page("timers", &plain);
    case TAB_THREADS:
        return view_page("threads", &plain);
    case TAB_WHY:
        return why_page(screen);
    default:
        return view_page("functions", &plain);
    }
}

static void end_search(struct screen *screen)
{
    free(screen->sought);
    screen->sought = NULL;
}

static void set_root(struct screen *screen, enum tab tab, struct page *page)
{
    struct navigation *navigation = &screen->navigation;
    clear_trail(navigation);
    if (page != navigation->roots[tab])
        page_destroy(navigation->roots[tab]);
    navigation->roots[tab] = page;
    navigation->tab = tab;
    end_search(screen);
}

void navigation_go(struct screen *screen, enum tab tab)
{
    struct page *root = screen->navigation.roots[tab];
    bool follows_cursor = (tab == TAB_SOURCE || tab == TAB_WHY) && tab != screen->navigation.tab;
    set_root(screen, tab, root && !follows_cursor ? root : create_root(screen, tab));
}

void navigation_push(struct screen *screen, struct page *page)
{
    struct navigation *navigation = &screen->navigation;
    if (navigation->trail.count == TRAIL_MAX) {
        let_go(navigation, navigation->trail.items[0]);
        memmove(navigation->trail.items, navigation->trail.items + 1,
                --navigation->trail.count * sizeof page);
    }
    array_push(&navigation->trail, page);
    end_search(screen);
}

void navigation_visit(struct screen *screen, enum tab tab)
{
    struct page **root = &screen->navigation.roots[tab];
    if (!*root)
        *root = create_root(screen, tab);
    navigation_push(screen, *root);
}

void navigation_replace(struct screen *screen, struct page *page)
{
    struct navigation *navigation = &screen->navigation;
    if (navigation->trail.count) {
        let_go(navigation, navigation->trail.items[--navigation->trail.count]);
        navigation_push(screen, page);
    } else {
        set_root(screen, navigation->tab, page);
    }
}

void navigation_back(struct screen *screen)
{
    struct navigation *navigation = &screen->navigation;
    if (navigation->trail.count)
        let_go(navigation, navigation->trail.items[--navigation->trail.count]);
    else
        navigation->tab = TAB_FUNCTIONS;
    end_search(screen);
}

static enum tab tab_of(const struct view *view)
{
    for (enum tab tab = 0; tab < TAB_COUNT; tab++)
        if (tab != TAB_SOURCE && tab != TAB_WHY &&
            !strcasecmp(view->name, navigation_tab_names[tab]))
            return tab;
    return TAB_COUNT;
}

static void adopt_metric(struct screen *screen, const struct view_request *request)
{
    if (request->metric == METRIC_WALL && screen->metric != METRIC_WALL) {
        screen->metric = METRIC_WALL;
        screen_invalidate(screen);
    }
}

bool navigation_show_view(struct screen *screen, const struct view *view,
                          const struct view_request *request, struct error *error)
{
    enum tab tab = tab_of(view);
    bool plain = !request->label && !request->by && !request->sort && !request->limit;
    adopt_metric(screen, request);
    /* Opening a base closes the one before, from which a page further back may have borrowed. */
    if (request->base_experiment)
        screen_invalidate(screen);
    if (tab == TAB_TREE || (tab != TAB_COUNT && plain)) {
        navigation_go(screen, tab);
        if (tab == TAB_TREE)
            tree_page_set_inverted(screen->navigation.roots[tab], request->inverted);
        return true;
    }
    if (!strcmp(view->name, "why") && !request->label) {
        navigation_go(screen, TAB_WHY);
        return true;
    }
    struct page *page = strcmp(view->name, "info") != 0 ? table_page_create(view, request)
                                                        : text_page_of_view(view, request);
    page->has_no_tab = tab == TAB_COUNT && !(view->options & VIEW_FUNCTION);
    if (!table_page_try(page, screen, error)) {
        page_destroy(page);
        return false;
    }
    navigation_push(screen, page);
    return true;
}

bool navigation_show_screen(struct screen *screen, const char *name,
                            const struct view_request *request, struct error *error)
{
    struct row subject = page_no_subject();
    if (!strcmp(name, "flame")) {
        adopt_metric(screen, request);
        navigation_go(screen, TAB_FLAME);
        flame_page_set_inverted(screen->navigation.roots[TAB_FLAME], request->inverted);
        return true;
    }
    if (request->function &&
        !function_find(screen->session->selection, request->function, &subject.function, error))
        return false;
    timeline_page_show(screen, &subject);
    return true;
}

void navigation_open(struct screen *screen, const char *name, const struct view_request *request)
{
    struct error error = {0};
    const struct view *view = view_find(name, &error);
    if (!view || !navigation_show_view(screen, view, request, &error))
        screen_fail(screen, &error);
}
