#include "tui/navigation.h"

#include <string.h>

#include "analysis/call_site.h"
#include "tui/pages/flame_page.h"
#include "tui/pages/menus.h"
#include "tui/pages/table_page.h"
#include "tui/pages/text_page.h"
#include "tui/pages/timeline_page.h"
#include "tui/pages/tree_page.h"
#include "views/catalog.h"

/* The view of each tab that does not depend on the cursor. */
static const struct view *const tab_views[TAB_COUNT] = {
    [TAB_FUNCTIONS] = &functions_view, [TAB_TREE] = &tree_view,       [TAB_LABELS] = &labels_view,
    [TAB_TIMERS] = &timers_view,       [TAB_THREADS] = &threads_view,
};

/* NULL, with the reason, if the view cannot be built. */
static struct page *try_function_page(struct screen *screen, const struct row *subject,
                                      const struct view *view, struct error *error)
{
    struct page *page = table_page_create(
        view, &(struct view_request){.function_id_plus_one = subject->function + 1});
    table_page_seek_line(page, subject->file, subject->line);
    page->counts_waiting = screen_page(screen)->counts_waiting;
    if (table_page_try(page, &screen->context, error))
        return page;
    page_destroy(page);
    return NULL;
}

/* The program's own function with most time of its own, or NO_ID. */
static uint32_t hottest_own_function(const struct page_context *context)
{
    const struct profile *profile = context->session->profile;
    struct stack_weights weights = stack_weights_of(context_selection(context), context->metric);
    struct function_weight *sums = fold_functions(&weights);
    uint32_t hottest = NO_ID;
    for (uint32_t id = 0; id < profile->functions.count; id++)
        if (sums[id].total.value && call_site_origin(profile, id) != ORIGIN_SYSTEM &&
            profile->functions.items[id].object != OBJECT_ID_NONE &&
            (hottest == NO_ID || sums[id].self.value > sums[hottest].self.value))
            hottest = id;
    free(sums);
    stack_weights_free(&weights);
    return hottest;
}

struct page *navigation_function_page(struct screen *screen, const struct row *subject,
                                      const struct view *view)
{
    struct page_context *context = &screen->context;
    const struct profile *profile = context->session->profile;
    struct error error = {0}, ignored = {0};
    struct page *page = try_function_page(screen, subject, view, &error);
    if (!page && view->needs & NEEDS_LINES)
        page = try_function_page(screen, subject, &asm_view, &ignored);
    if (!page)
        page = try_function_page(screen, subject, &callers_view, &ignored);
    if (page && page->view != view)
        context_say(context, ROLE_WARNING, "%s%s",
                    page->view == &callers_view ? "Here are its callers, since " : "",
                    error.message);
    if (page && (page->view != &callers_view || table_page_row(page)))
        return page;

    /* Time with no stack, such as [kernel], leads nowhere by itself. */
    struct row hottest = row_about_nothing();
    if (profile->functions.items[subject->function].object == OBJECT_ID_NONE)
        hottest.function = hottest_own_function(context);
    if (hottest.function == NO_ID)
        return page ? page : text_page_create(view->name, error.message);
    page_destroy(page);
    page = navigation_function_page(screen, &hottest, view);
    context_say(context, ROLE_WARNING,
                "%s has no code or callers, so here is the program's hottest function; ! says why.",
                function_name(profile, subject->function));
    return page;
}

void navigation_show_place(struct screen *screen, size_t index)
{
    const struct overview *overview = &screen->overview_rows.overview;
    if (index >= overview->place_count)
        return;
    const struct overview_place *place = &overview->places[index];
    uint32_t function = place->under == NO_ID ? place->function : place->under;
    struct page *page = table_page_create(
        &callers_view, &(struct view_request){.function_id_plus_one = function + 1});
    page->counts_waiting = place->blocked;
    screen_push(screen, page);
}

/* The source of the function under the cursor, or else of the one chosen among the functions. */
static struct page *source_page(struct screen *screen)
{
    struct row subject = screen_subject(screen);
    if (subject.function == NO_ID) {
        navigation_go(screen, TAB_FUNCTIONS);
        screen_catch_up(screen);
        subject = screen_subject(screen);
    }
    if (subject.function == NO_ID)
        return text_page_create("Source", "There is no function to show the source of. Choose "
                                          "one under 1 Functions, or type :source NAME.");
    return navigation_function_page(screen, &subject, &source_view);
}

static struct page *why_page(struct screen *screen)
{
    struct row subject = screen_subject(screen);
    char *name = subject_name(screen->context.session->profile, &subject);
    if (!name)
        name = menus_sole_why_name(screen->context.session->profile);
    struct page *page = name ? table_page_create(&why_view, &(struct view_request){.label = name})
                             : menus_why_page();
    free(name);
    return page;
}

static struct page *create_root(struct screen *screen, enum tab tab)
{
    switch (tab) {
    case TAB_TREE:
        return tree_page_create();
    case TAB_FLAME:
        return flame_page_create();
    case TAB_SOURCE:
        return source_page(screen);
    case TAB_TIMELINE:
        return timeline_page_create();
    case TAB_WHY:
        return why_page(screen);
    default:
        return table_page_create(tab_views[tab], &(struct view_request){0});
    }
}

void navigation_go(struct screen *screen, enum tab tab)
{
    struct page *root = screen->roots[tab];
    bool follows_cursor = (tab == TAB_SOURCE || tab == TAB_WHY) && tab != screen->tab;
    screen_set_root(screen, tab, root && !follows_cursor ? root : create_root(screen, tab));
}

static enum tab tab_of(const struct view *view)
{
    enum tab tab = 0;
    while (tab < TAB_COUNT && tab_views[tab] != view)
        tab++;
    return tab;
}

/* From another view it opens on top, so that going back returns there. */
static struct page *bring_timeline_to_front(struct screen *screen)
{
    struct page **root = &screen->roots[TAB_TIMELINE];
    if (!*root)
        *root = timeline_page_create();
    if (screen_page(screen) != *root)
        screen_push(screen, *root);
    screen_catch_up(screen);
    return *root;
}

void navigation_show_timeline(struct screen *screen, const struct row *subject)
{
    /* The label may belong to a page that is about to be rebuilt. */
    char *label = subject->label ? memory_string(subject->label) : NULL;
    struct row copy = *subject;
    copy.label = label;
    timeline_page_show(bring_timeline_to_front(screen), &screen->context, screen->layout.page,
                       &copy);
    free(label);
}

void navigation_select_time(struct screen *screen, struct interval range)
{
    timeline_page_select(bring_timeline_to_front(screen), &screen->context, screen->layout.page,
                         range);
}

static void adopt_settings(struct screen *screen, const struct view_request *request)
{
    if (request->fold_recursion && !screen->context.fold_recursion) {
        screen->context.fold_recursion = true;
        screen_invalidate(screen);
    }
    if ((request->names_metric || request->metric == METRIC_WALL) &&
        screen->context.metric != request->metric) {
        screen->context.metric = request->metric;
        screen_invalidate(screen);
    }
}

bool navigation_show_view(struct screen *screen, const struct view *view,
                          const struct view_request *request, struct error *error)
{
    enum tab tab = tab_of(view);
    bool plain = !request->label && !request->by && !request->sort && !request->limit;
    adopt_settings(screen, request);
    /* Opening a base closes the one before, from which a page further back may have borrowed. */
    if (request->base_experiment)
        screen_invalidate(screen);
    if ((tab == TAB_TREE && !request->by) || (tab != TAB_COUNT && plain)) {
        navigation_go(screen, tab);
        if (tab == TAB_TREE)
            tree_page_set_inverted(screen->roots[tab], request->inverted);
        return true;
    }
    if (view->behaviour & VIEW_LISTS_CAUSES && !request->label) {
        navigation_go(screen, TAB_WHY);
        return true;
    }
    bool as_text = view->behaviour & VIEW_READS_AS_TEXT;
    struct page *page = (as_text ? text_page_of_view : table_page_create)(view, request);
    page->has_no_tab = tab == TAB_COUNT && !(view->options & VIEW_FUNCTION);
    if (!as_text && !table_page_try(page, &screen->context, error)) {
        page_destroy(page);
        return false;
    }
    screen_push(screen, page);
    return true;
}

bool navigation_show_screen(struct screen *screen, const char *name,
                            const struct view_request *request, struct error *error)
{
    struct row subject = row_about_nothing();
    if (!strcmp(name, "flame")) {
        adopt_settings(screen, request);
        navigation_go(screen, TAB_FLAME);
        flame_page_set_inverted(screen->roots[TAB_FLAME], request->inverted);
        return true;
    }
    if (request->function && !function_find(screen->context.session->selection, request->function,
                                            &subject.function, error))
        return false;
    navigation_show_timeline(screen, &subject);
    return true;
}

void navigation_open(struct screen *screen, const struct view *view,
                     const struct view_request *request)
{
    struct error error = {0};
    if (!navigation_show_view(screen, view, request, &error))
        context_fail(&screen->context, &error);
}
