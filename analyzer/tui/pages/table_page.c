#include "tui/pages/table_page.h"

#include <assert.h>
#include <ctype.h>

#include "analysis/function_name.h"
#include "base/clock.h"
#include "tui/pages/flame_page.h"
#include "tui/pages/kept_request.h"
#include "tui/pages/preamble.h"
#include "tui/pages/text_page.h"
#include "tui/pages/why_chart.h"
#include "tui/widgets/list.h"
#include "views/text_fit.h"

enum { TITLE_NAME_WIDTH = 48 };

struct table_page {
    struct page page;
    struct kept_request kept;
    const struct table_maker *maker;
    struct row origin;
    uint64_t origin_reloads; /* the profile's, when the page was first built */
    struct list list;
    size_t part; /* from 1, if the list is that secondary table of `whole` */
    struct table whole;
    int64_t next_build_ns; /* before which a growing recording is not followed */
    bool placed;           /* the cursor has been put where the eye should start */
};

static const struct page_kind kind;

static bool behaves(const struct table_page *page, enum view_behaviour behaviour)
{
    return page->page.view && page->page.view->behaviour & behaviour;
}

/* Views of whole intervals, and comparisons, make no sense of the last few seconds. */
static bool follows_recent(const struct view *view)
{
    return !(view->options & (VIEW_LABEL | VIEW_BASE));
}

static void set_title(struct table_page *page, const struct page_context *context)
{
    const struct view *view = page->page.view;
    const struct view_request *request = &page->kept.request;
    struct buffer title = {0};
    buffer_add_text(&title, behaves(page, VIEW_LISTS_INSTRUCTIONS) ? "instructions" : view->name);
    if (request->function_id_plus_one) {
        buffer_add_text(&title, " of ");
        text_fit_function(
            &title, function_name(context->session->profile, request->function_id_plus_one - 1),
            TITLE_NAME_WIDTH);
    } else if (request->label) {
        buffer_format(&title, behaves(page, VIEW_LISTS_CAUSES) ? " is %s slow?" : ": %s",
                      request->label);
        buffer_add_text(&title, request->by == BY_TEXT ? " by text" : "");
    }
    if (view->options & VIEW_METRIC && !(view->options & (VIEW_FUNCTION | VIEW_BASE)))
        buffer_format(&title, " by %s", context_scope(context).text);
    else if (context->recent && follows_recent(view))
        buffer_format(&title, ", last %d s", CONTEXT_RECENT_SECONDS);
    title.items[0] = (char)toupper((unsigned char)title.items[0]);
    page_set_title(&page->page, "%s", buffer_text(&title));
    buffer_free(&title);
}

static bool build_view(struct table_page *page, struct page_context *context, struct table *table,
                       struct error *error)
{
    const struct view *view = page->page.view;
    struct session *session = context->session;
    struct view_request *request = &page->kept.request;
    uint32_t function;
    /* A typed name is looked up once, so that the page stays with one function. */
    if (view->options & VIEW_FUNCTION) {
        if (!view_request_function(session->selection, request, &function, error))
            return false;
        request->function_id_plus_one = function + 1;
    }
    bool adds_waiting = context->metric == METRIC_CPU && page->page.counts_waiting &&
                        profile_has_metric(session->profile, METRIC_WALL);
    request->metric = adds_waiting ? METRIC_WALL : context->metric;
    request->without_idle = context->metric == METRIC_WALL && !context->counts_idle;
    request->path_maps = &session->path_maps;
    request->progress = session->progress;
    set_title(page, context);
    if (context->recent && follows_recent(view))
        return view_build(view, context->recent, request, table, error);
    struct view charted = *view;
    charted.build = why_chart_build;
    return session_build_view(session, behaves(page, VIEW_LISTS_CAUSES) ? &charted : view, request,
                              table, error);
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

/* The number, from 1, of the next secondary table after that one; 0 if there is none. */
static size_t next_part(const struct table_page *page)
{
    const struct table *whole = page->part ? &page->whole : &page->list.table;
    for (size_t i = page->part; i < whole->parts.count; i++)
        if (preamble_shows_part(whole->parts.items[i]))
            return i + 1;
    return 0;
}

/* The part may borrow from the whole, which is therefore kept. */
static void show_part(struct table_page *page, struct table *whole)
{
    struct table part = {.if_empty =
                             whole->if_empty ? whole->if_empty : "This table is empty now."};
    if (page->part <= whole->parts.count) {
        part = *whole->parts.items[page->part - 1];
        *whole->parts.items[page->part - 1] = (struct table){0};
    }
    if (part.title)
        page_set_title(&page->page, "%s", part.title);
    list_replace(&page->list, &part);
    table_free(&page->whole);
    page->whole = *whole;
}

static void set_situation(struct page *page, uint64_t bits, bool set)
{
    page->situation = set ? page->situation | bits : page->situation & ~bits;
}

static bool build(struct table_page *page, struct page_context *context, struct error *error)
{
    const struct profile *profile = context->session->profile;
    if (!page->list.table.columns.count)
        page->origin_reloads = profile->reloads;
    /* A stack's id does not outlast a reload, but the rows that were made from it do. */
    if (page->origin.stack != NO_ID && page->origin_reloads != profile->reloads)
        return true;
    struct table table = {0};
    bool built = page->maker || build_view(page, context, &table, error);
    if (page->maker) {
        page->maker->make(context, &page->origin, &table);
        page_set_title(&page->page, "%s", table.title ? table.title : page->maker->title);
    }
    if (!built)
        table.if_empty = table_keep_text(&table, error->message);
    if (page->part)
        show_part(page, &table);
    else
        list_replace(&page->list, &table);
    if (!page->placed && page->list.table.rows.count) {
        page->list.scroll.cursor = opening_row(page);
        page->list.touched = page->list.scroll.cursor > 0;
        page->placed = true;
    }
    set_situation(&page->page, IN_TABLE,
                  !page->list.table.fixed_order && page->list.table.rows.count > 1);
    set_situation(&page->page, HAS_PARTS, page->part || next_part(page));
    return built;
}

static void rebuild(struct page *base, struct page_context *context)
{
    struct table_page *page = (struct table_page *)base;
    struct error error = {0};
    if (base->state == PAGE_BEHIND && clock_monotonic_ns() < page->next_build_ns)
        return;
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    build(page, context, &error);
    page->next_build_ns = page_next_build_ns(began_ns);
}

static bool lists_names(const struct table_page *page)
{
    return !page->part && behaves(page, VIEW_LISTS_NAMES);
}

static void draw_filter_marks(const struct list *list, const struct page_context *context,
                              struct rect margin)
{
    margin.y = list->body.y;
    margin.height = list->body.height;
    for (size_t i = list->scroll.top; i < list->table.rows.count; i++) {
        struct pen pen = pen_at(margin, (int)(i - list->scroll.top));
        const struct row *row = &list->table.rows.items[i];
        if (!pen_room(&pen))
            break;
        char *name = row->label && row->depth ? NULL : subject_name(context->session->profile, row);
        if (name)
            context_draw_filter_mark(&pen, context, name);
        free(name);
    }
}

/* The function that the chosen line of code calls, or NO_ID. */
static uint32_t callee_of(const struct table_page *page)
{
    const struct row *row = list_current(&page->list);
    bool calls = page->page.situation & IN_CODE && row &&
                 row->function != page->kept.request.function_id_plus_one - 1;
    return calls ? row->function : NO_ID;
}

static void draw(struct page *base, struct page_context *context, struct rect area)
{
    struct table_page *page = (struct table_page *)base;
    struct rect margin = {area.x, area.y, 0, 0};
    set_situation(base, IS_CUT, !preamble_draw(&page->list.table, &area));
    if (lists_names(page) && page->list.table.rows.count) {
        margin.width = 2;
        area.x += margin.width;
        area.width -= margin.width;
    }
    list_draw(&page->list, area, context->sought);
    draw_filter_marks(&page->list, context, margin);
    set_situation(base, ON_CALL, callee_of(page) != NO_ID);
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

static bool act(struct page *base, struct page_context *context, enum action action)
{
    struct table_page *page = (struct table_page *)base;
    struct list *list = &page->list;
    (void)context;
    if (action == ACTION_HOTTEST)
        scroll_jump(&list->scroll, first_flagged(&list->table, ROW_FOCUS));
    else if (action == ACTION_NEXT_ITEM || action == ACTION_PREVIOUS_ITEM)
        step_to_samples(list, action == ACTION_NEXT_ITEM ? 1 : -1);
    else
        return list_act(list, action);
    return true;
}

static struct page *open_page(const struct page *base, enum action action)
{
    const struct table_page *page = (const struct table_page *)base;
    if (action == ACTION_OPEN && callee_of(page) != NO_ID)
        return table_page_create(
            base->view, &(struct view_request){.function_id_plus_one = callee_of(page) + 1});
    if (action == ACTION_DIFF_FLAME)
        return flame_page_of_diff(base->view, &page->kept.request);
    if (action == ACTION_WHOLE_TEXT && base->view)
        return text_page_of_view(base->view, &page->kept.request);
    if (action != ACTION_NEXT_PART || !next_part(page))
        return NULL;
    struct page *next = table_page_create(base->view, &page->kept.request);
    ((struct table_page *)next)->part = next_part(page);
    next->situation = IN_PART;
    return next;
}

static bool click(struct page *page, struct page_context *context, const struct mouse *mouse)
{
    (void)context;
    return list_click(&((struct table_page *)page)->list, mouse);
}

static bool search(struct page *page, struct page_context *context, const char *sought,
                   int direction)
{
    (void)context;
    return list_search(&((struct table_page *)page)->list, sought, direction);
}

static void subject(const struct page *base, const struct page_context *context,
                    struct row *subject)
{
    const struct table_page *page = (const struct table_page *)base;
    const struct row *row = list_current(&page->list);
    uint32_t own_function = page->kept.request.function_id_plus_one - 1;
    if (row)
        *subject = *row;
    if (base->situation & IN_CODE || !row)
        subject->function = own_function;
    /* A cause's row is about its function, though it knows the interval with most of it. */
    if (base->situation & IN_WHY && subject->function != NO_ID) {
        subject->label = NULL;
        subject->timer = subject->instance = NO_ID;
    }
    /* A timer's row is about the timer, though it knows the slowest instance. */
    if (behaves(page, VIEW_SUMS_INSTANCES))
        subject->instance = subject->thread = NO_ID;
    /* Deltas and probes have no intervals to show or filter by. */
    if (subject->timer != NO_ID &&
        context->session->profile->timers.items[subject->timer].record.kind != TIMER_TIMER)
        *subject = row_about_nothing();
}

static void release(struct page *base)
{
    struct table_page *page = (struct table_page *)base;
    list_free(&page->list);
    table_free(&page->whole);
    kept_request_free(&page->kept);
}

static const struct page_kind kind = {rebuild, draw,    act,     click,
                                      search,  subject, release, open_page};

struct page *table_page_create(const struct view *view, const struct view_request *request)
{
    struct table_page *page = (struct table_page *)page_create(&kind, sizeof *page, 0);
    page->page.view = view;
    page->page.counts_waiting = behaves(page, VIEW_COUNTS_WAITING);
    page->kept = kept_request_from(request);
    page->page.request = &page->kept.request;
    page->origin = row_about_nothing();
    page->page.situation = (behaves(page, VIEW_LISTS_CODE) ? IN_CODE : 0) |
                           (behaves(page, VIEW_LISTS_INSTRUCTIONS) ? IN_ASM : 0) |
                           (behaves(page, VIEW_LISTS_CAUSES) ? IN_WHY : 0) |
                           (view->options & VIEW_BASE ? IN_DIFF : 0);
    return &page->page;
}

struct page *table_page_make(const struct table_maker *maker, const struct row *origin)
{
    struct table_page *page =
        (struct table_page *)page_create(&kind, sizeof *page, maker->situation);
    page->maker = maker;
    page->origin = origin ? *origin : row_about_nothing();
    page->origin.cells = NULL;
    if (page->origin.label)
        page->origin.label = string_pool_keep(&page->kept.strings, page->origin.label);
    return &page->page;
}

void table_page_seek_line(struct page *page, uint32_t file, uint32_t line)
{
    assert(page->kind == &kind);
    ((struct table_page *)page)->origin.file = file;
    ((struct table_page *)page)->origin.line = line;
}

bool table_page_try(struct page *page, struct page_context *context, struct error *error)
{
    assert(page->kind == &kind);
    page->state = PAGE_CURRENT;
    return build((struct table_page *)page, context, error);
}

const struct row *table_page_row(const struct page *page)
{
    return page->kind == &kind ? list_current(&((const struct table_page *)page)->list) : NULL;
}
