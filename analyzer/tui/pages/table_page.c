#include "tui/pages/table_page.h"

#include <ctype.h>
#include <string.h>

#include "tui/pages/flame_page.h"
#include "tui/pages/kept_request.h"
#include "tui/pages/preamble.h"
#include "tui/pages/text_page.h"
#include "tui/screen.h"
#include "tui/subject.h"
#include "tui/widgets/list.h"
#include "views/function_name.h"
#include "views/text_fit.h"

enum { TITLE_NAME_WIDTH = 48 };

struct table_page {
    struct page page;
    struct kept_request kept;
    const struct table_maker *maker;
    struct row origin;
    struct list list;
    bool placed; /* the cursor has been put where the eye should start */
};

static bool shows(const struct table_page *page, const char *view_name)
{
    return page->page.view && !strcmp(page->page.view->name, view_name);
}

/* Views of whole intervals, and comparisons, make no sense of the last few seconds. */
static bool follows_recent(const struct view *view)
{
    return !(view->options & (VIEW_LABEL | VIEW_BASE));
}

static void set_title(struct table_page *page, const struct screen *screen)
{
    const struct view *view = page->page.view;
    const struct view_request *request = &page->kept.request;
    struct buffer title = {0};
    buffer_add_text(&title, shows(page, "asm") ? "instructions" : view->name);
    if (request->function_id_plus_one) {
        buffer_add_text(&title, " of ");
        text_fit_function(
            &title, function_name(screen->session->profile, request->function_id_plus_one - 1),
            TITLE_NAME_WIDTH);
    } else if (request->label) {
        buffer_format(&title, shows(page, "why") ? " is %s slow?" : ": %s", request->label);
    }
    if (view->options & VIEW_METRIC && !(view->options & (VIEW_FUNCTION | VIEW_BASE)))
        buffer_format(&title, " by %s", screen_scope(screen));
    else if (screen->recent && follows_recent(view))
        buffer_format(&title, ", last %d s", SCREEN_RECENT_SECONDS);
    title.items[0] = (char)toupper((unsigned char)title.items[0]);
    page_set_title(&page->page, "%s", buffer_text(&title));
    buffer_free(&title);
}

static bool build_view(struct table_page *page, struct screen *screen, struct table *table,
                       struct error *error)
{
    const struct view *view = page->page.view;
    struct session *session = screen->session;
    struct view_request *request = &page->kept.request;
    uint32_t function;
    /* A typed name is looked up once, so that the page stays with one function. */
    if (view->options & VIEW_FUNCTION) {
        if (!view_request_function(session->selection, request, &function, error))
            return false;
        request->function_id_plus_one = function + 1;
    }
    request->metric = view->options & VIEW_METRIC ? screen->metric : METRIC_CPU;
    request->path_maps = &session->path_maps;
    request->progress = session->progress;
    set_title(page, screen);
    if (screen->recent && follows_recent(view))
        return view_build(view, screen->recent, request, table, error);
    return session_build_view(session, view, request, table, error);
}

static size_t first_flagged(const struct table *table, enum row_flag flag)
{
    array_each (row, &table->rows)
        if (row->flags & flag)
            return (size_t)(row - table->rows.items);
    return 0;
}

static size_t opening_row(const struct table_page *page)
{
    const struct table *table = &page->list.table;
    const struct row *origin = &page->origin;
    size_t focus = first_flagged(table, ROW_FOCUS);
    if (page->maker || !origin->line || table->rows.items[focus].line == origin->line)
        return focus;
    array_each (row, &table->rows)
        if (row->line == origin->line &&
            (row->file == origin->file || row->file == NO_ID || origin->file == NO_ID))
            return (size_t)(row - table->rows.items);
    return focus;
}

static bool build(struct table_page *page, struct screen *screen, struct error *error)
{
    struct table table = {0};
    bool built = page->maker || build_view(page, screen, &table, error);
    if (page->maker) {
        page->maker->make(screen, &page->origin, &table);
        page_set_title(&page->page, "%s", table.title ? table.title : page->maker->title);
    }
    if (!built)
        table.if_empty = table_keep_text(&table, error->message);
    list_replace(&page->list, &table);
    if (!page->placed && page->list.table.rows.count) {
        page->list.scroll.cursor = opening_row(page);
        page->placed = true;
    }
    page->page.situation &= ~(unsigned)IN_TABLE;
    page->page.situation |= page->list.table.fixed_order ? 0 : IN_TABLE;
    return built;
}

static void rebuild(struct page *page, struct screen *screen)
{
    struct error error = {0};
    build((struct table_page *)page, screen, &error);
}

static bool lists_names(const struct table_page *page)
{
    return shows(page, "labels") || shows(page, "timers");
}

static void draw_filter_marks(const struct list *list, const struct screen *screen,
                              struct rect margin)
{
    margin.y = list->body.y;
    margin.height = list->body.height;
    for (size_t i = list->scroll.top; i < list->table.rows.count; i++) {
        struct pen pen = pen_at(margin, (int)(i - list->scroll.top));
        const struct row *row = &list->table.rows.items[i];
        if (!pen_room(&pen))
            break;
        char *name = row->label && row->depth ? NULL : subject_name(screen->session->profile, row);
        if (name)
            strip_draw_filter_mark(&pen, screen, name);
        free(name);
    }
}

static void draw(struct page *base, struct screen *screen, struct rect area)
{
    struct table_page *page = (struct table_page *)base;
    struct rect margin = {area.x, area.y, 0, 0};
    bool whole = preamble_draw(&page->list.table, &area);
    base->situation = (base->situation & ~(unsigned)IS_CUT) | (whole ? 0 : IS_CUT);
    if (lists_names(page) && page->list.table.rows.count) {
        margin.width = 2;
        area.x += margin.width;
        area.width -= margin.width;
    }
    list_draw(&page->list, area, screen->sought);
    draw_filter_marks(&page->list, screen, margin);
}

static bool has_samples(const struct table *table, const struct row *row)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].kind == COLUMN_SHARE && row->cells[i].type == CELL_REAL)
            return row->cells[i].real > 0;
    return false;
}

static void step_to_samples(struct list *list, int direction)
{
    for (size_t step = 0; step < list->scroll.count; step++) {
        size_t row = scroll_search_row(&list->scroll, direction, step);
        if (has_samples(&list->table, &list->table.rows.items[row])) {
            scroll_jump(&list->scroll, row);
            return;
        }
    }
}

static bool act(struct page *base, struct screen *screen, enum action action)
{
    struct table_page *page = (struct table_page *)base;
    struct list *list = &page->list;
    if (action == ACTION_HOTTEST)
        scroll_jump(&list->scroll, first_flagged(&list->table, ROW_FOCUS));
    else if (action == ACTION_NEXT_ITEM || action == ACTION_PREVIOUS_ITEM)
        step_to_samples(list, action == ACTION_NEXT_ITEM ? 1 : -1);
    else if (action == ACTION_DIFF_FLAME)
        navigation_push(screen, flame_page_of_diff(base->view, &page->kept.request));
    else if (action == ACTION_WHOLE_TEXT && base->view)
        navigation_push(screen, text_page_of_view(base->view, &page->kept.request));
    else if (action == ACTION_OPEN && page->maker && page->maker->open && list_current(list))
        page->maker->open(screen, list_current(list));
    else
        return list_act(list, action);
    return true;
}

static bool click(struct page *page, struct screen *screen, const struct mouse *mouse)
{
    (void)screen;
    return list_click(&((struct table_page *)page)->list, mouse);
}

static bool search(struct page *page, struct screen *screen, const char *sought, int direction)
{
    (void)screen;
    return list_search(&((struct table_page *)page)->list, sought, direction);
}

static void subject(const struct page *base, const struct screen *screen, struct row *subject)
{
    const struct table_page *page = (const struct table_page *)base;
    const struct row *row = list_current(&page->list);
    uint32_t own_function = page->kept.request.function_id_plus_one - 1;
    if (row)
        *subject = *row;
    if (base->situation & IN_CODE || !row)
        subject->function = own_function;
    /* A timer's row is about the timer, though it knows the slowest instance. */
    if (shows(page, "timers"))
        subject->instance = NO_ID;
    /* Deltas and probes have no intervals to show or filter by. */
    if (subject->timer != NO_ID &&
        screen->session->profile->timers.items[subject->timer].record.kind != TIMER_TIMER)
        *subject = page_no_subject();
}

static void release(struct page *base)
{
    struct table_page *page = (struct table_page *)base;
    list_free(&page->list);
    kept_request_free(&page->kept);
}

static const struct page_kind kind = {rebuild, draw, act, click, search, subject, release};

struct page *table_page_create(const struct view *view, const struct view_request *request)
{
    struct table_page *page = (struct table_page *)page_create(&kind, sizeof *page, 0);
    page->page.view = view;
    page->kept = kept_request_from(request);
    page->origin = page_no_subject();
    page->page.situation = shows(page, "source") ? IN_CODE
                           : shows(page, "asm")  ? IN_CODE | IN_ASM
                           : shows(page, "diff") ? IN_DIFF
                                                 : 0;
    return &page->page;
}

struct page *table_page_make(const struct table_maker *maker, const struct row *origin)
{
    struct table_page *page =
        (struct table_page *)page_create(&kind, sizeof *page, maker->situation);
    page->maker = maker;
    page->origin = origin ? *origin : page_no_subject();
    page->origin.cells = NULL;
    if (page->origin.label)
        page->origin.label = string_pool_keep(&page->kept.strings, page->origin.label);
    return &page->page;
}

void table_page_seek_line(struct page *page, uint32_t file, uint32_t line)
{
    if (page->kind != &kind)
        return;
    ((struct table_page *)page)->origin.file = file;
    ((struct table_page *)page)->origin.line = line;
}

bool table_page_try(struct page *page, struct screen *screen, struct error *error)
{
    if (page->kind != &kind)
        return true;
    page->generation = screen->generation;
    return build((struct table_page *)page, screen, error);
}
