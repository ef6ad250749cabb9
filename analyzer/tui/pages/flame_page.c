#include "tui/pages/flame_page.h"

#include <string.h>

#include "analysis/metric_text.h"
#include "tui/pages/flame_boxes.h"
#include "tui/pages/kept_request.h"
#include "views/text_fit.h"

struct flame_page {
    struct page page;
    struct kept_request kept; /* of a diff */
    bool inverted;
    struct frame_tree tree;
    struct error failure; /* why the tree is empty */
    struct flame_look look;
    struct flame_boxes boxes;
    struct rect graph;
    int64_t matched_ns;
};

static bool build_diff(struct flame_page *page, struct page_context *context)
{
    struct session *session = context->session;
    struct view_request request = page->kept.request;
    request.metric = context->metric;
    request.fold_recursion = context->fold_recursion;
    frame_tree_free(&page->tree);
    if (!session_open_base(session, &request, &page->failure))
        return false;
    return frame_tree_of_diff(&page->tree, session->selection, &request, &page->failure);
}

static void rebuild(struct page *base, struct page_context *context)
{
    struct flame_page *page = (struct flame_page *)base;
    struct frame_path cursor = {0}, zoom = {0};
    if (!frame_tree_is_empty(&page->tree)) {
        frame_tree_path(&page->tree, page->look.cursor, &cursor);
        frame_tree_path(&page->tree, page->look.zoom, &zoom);
    }
    bool built = base->view ? build_diff(page, context)
                            : frame_tree_of_calls(&page->tree, context_selection(context), context,
                                                  page->inverted, &page->failure);
    bool skips = built && context->skips_shared && !base->view && !page->inverted;
    if (skips)
        frame_tree_skip_shared(&page->tree);
    if (base->view)
        page_set_title(base, "Diff %s %s: red + is %s, blue - is %s",
                       built && page->tree.comparison->per != PER_TOTAL ? "per" : "in",
                       built ? comparison_per_name(page->tree.comparison) : "total",
                       context->metric < METRIC_BUILTIN_COUNT ? "slower" : "more",
                       context->metric < METRIC_BUILTIN_COUNT ? "faster" : "less");
    else
        page_set_title(
            base, "%s by %s%s%s", page->inverted ? "Inverted flame graph" : "Flame graph",
            context_scope(context).text, context->fold_recursion ? ", recursion folded" : "",
            skips ? ", shared frames skipped" : "");
    page->look.cursor = built ? frame_tree_follow(&page->tree, &cursor) : FRAME_TREE_ROOT;
    page->look.zoom = built ? frame_tree_follow(&page->tree, &zoom) : FRAME_TREE_ROOT;
    page->boxes.count = 0;
    const struct profile *profile = context->session->profile;
    page->look.program = profile->objects.items[profile_program_object(profile)].name;
    if (built && context->sought)
        page->matched_ns = frame_tree_search(&page->tree, context->sought, NO_ID, 0).total_ns;
    array_free(&cursor);
    array_free(&zoom);
}

static double percent_of_all(const struct flame_page *page, int64_t ns)
{
    return 100 * cell_share(ns, frame_tree_node(&page->tree, FRAME_TREE_ROOT).total_ns).real;
}

static struct quantity_text value_text(const struct flame_page *page, int64_t value)
{
    const struct comparison *comparison = page->tree.comparison;
    const struct stack_weights *weights =
        comparison ? &comparison->sides[SIDE_NEW].weights : &page->tree.weights;
    return metric_value_text(weights->profile, weights->metric, value);
}

static void draw_change(const struct flame_page *page, struct pen *pen,
                        const struct diff_node *node)
{
    const struct change *change = &node->total;
    bool less = change->delta_ns < 0;
    pen_format(pen,
               !node->total_significant ? ROLE_FAINT
               : less                   ? ROLE_FASTER
                                        : ROLE_HOT,
               "%s%s %s%s%s", less ? "-" : "+", value_text(page, llabs(change->delta_ns)).text,
               theme_glyph(GLYPH_PLUS_MINUS), value_text(page, change->error_ns).text,
               node->total_significant ? "" : " noise");
    pen_format(pen, ROLE_PLAIN, "  %s to %s  ", value_text(page, change->base_ns).text,
               value_text(page, change->ns).text);
}

static void draw_details(const struct flame_page *page, struct pen pen)
{
    struct frame_node node = frame_tree_node(&page->tree, page->look.cursor);
    if (page->look.sought)
        pen_format(&pen, ROLE_KEY, "%.1f%% matches  ", percent_of_all(page, page->matched_ns));
    if (node.change) {
        draw_change(page, &pen, node.change);
    } else {
        pen_format(&pen, ROLE_STRONG, "%.1f%%", percent_of_all(page, node.total_ns));
        pen_format(&pen, ROLE_PLAIN, "  %s  ", value_text(page, node.total_ns).text);
        if (pen_room(&pen) > 40)
            pen_format(&pen, ROLE_PLAIN, "self %.1f%%  ", percent_of_all(page, node.self_ns));
    }
    struct buffer name = {0};
    text_fit_function(&name, node.name, (size_t)pen_room(&pen));
    pen_text(&pen, ROLE_STRONG, buffer_text(&name));
    if (pen_room(&pen) > 8)
        pen_format(&pen, ROLE_FAINT, "  %s%s", node.inlined ? "inlined in " : "", node.object);
    buffer_free(&name);
}

/* A frame too thin to see is brought into sight by zooming to the nearest caller that shows it. */
static void lay_out(struct flame_page *page)
{
    struct flame_look *look = &page->look;
    flame_boxes_lay_out(&page->boxes, &page->tree, look->zoom, page->graph.width);
    if (flame_boxes_find(&page->boxes, look->cursor))
        return;
    int64_t most_ns = frame_tree_node(&page->tree, look->cursor).total_ns;
    most_ns = most_ns > INT64_MAX / 8 ? INT64_MAX : most_ns * 8;
    look->zoom = look->cursor;
    for (uint32_t parent; look->zoom != FRAME_TREE_ROOT; look->zoom = parent) {
        parent = frame_tree_node(&page->tree, look->zoom).parent;
        if (frame_tree_node(&page->tree, parent).total_ns > most_ns)
            break;
    }
    flame_boxes_lay_out(&page->boxes, &page->tree, look->zoom, page->graph.width);
}

/* Keeps in sight the cursor's row, and a few of those below it. */
static void scroll(struct flame_page *page)
{
    uint32_t depth = frame_tree_node(&page->tree, page->look.cursor).depth;
    uint32_t rows = (uint32_t)MAX(page->graph.height, 1);
    uint32_t deepest = MAX(array_last(&page->boxes)->depth, depth);
    uint32_t wanted = MIN(depth + rows / 2, deepest);
    uint32_t top = MAX(page->look.top_depth, wanted >= rows ? wanted + 1 - rows : 0);
    top = MIN(top, deepest >= rows ? deepest + 1 - rows : 0);
    page->look.top_depth = MIN(top, depth - (depth > 0 && rows > 2));
}

static void draw(struct page *base, struct page_context *context, struct rect area)
{
    struct flame_page *page = (struct flame_page *)base;
    page->graph = (struct rect){0};
    if (frame_tree_is_empty(&page->tree)) {
        rect_take_top(&area, area.height > 4);
        pen_paragraph(area, ROLE_WARNING, page->failure.message);
        return;
    }
    struct rect details = rect_take_top(&area, 1);
    page->graph = area;
    page->look.sought = context->sought;
    lay_out(page);
    scroll(page);
    draw_details(page, pen_at(details, 0));
    flame_boxes_draw(&page->boxes, &page->tree, &page->look, area);
}

void flame_page_set_inverted(struct page *base, bool inverted)
{
    struct flame_page *page = (struct flame_page *)base;
    if (page->inverted == inverted)
        return;
    page->inverted = inverted;
    frame_tree_free(&page->tree);
    base->state = PAGE_STALE;
}

static void move_sideways(struct flame_page *page, int direction)
{
    const struct flame_box *box = flame_boxes_find(&page->boxes, page->look.cursor);
    if (box && box != (direction < 0 ? page->boxes.items : array_last(&page->boxes)) &&
        box[direction].depth == box->depth)
        page->look.cursor = box[direction].node;
}

/* Down, it follows the widest box under the cursor. */
static void move_vertically(struct flame_page *page, int rows)
{
    for (; rows < 0 && page->look.cursor != FRAME_TREE_ROOT; rows++)
        page->look.cursor = frame_tree_node(&page->tree, page->look.cursor).parent;
    for (; rows > 0; rows--) {
        const struct flame_box *widest = NULL;
        array_each (box, &page->boxes)
            if (box->depth && frame_tree_node(&page->tree, box->node).parent == page->look.cursor &&
                (!widest || box->width > widest->width))
                widest = box;
        if (!widest)
            return;
        page->look.cursor = widest->node;
    }
}

/* To the nearest caller that makes a difference. */
static void zoom_out(struct flame_page *page)
{
    int64_t total_ns = frame_tree_node(&page->tree, page->look.zoom).total_ns;
    while (page->look.zoom != FRAME_TREE_ROOT &&
           frame_tree_node(&page->tree, page->look.zoom).total_ns <= total_ns + total_ns / 100)
        page->look.zoom = frame_tree_node(&page->tree, page->look.zoom).parent;
}

/* After zooming out, the cursor rises to a frame that can still be seen. */
static void keep_cursor_in_sight(struct flame_page *page)
{
    flame_boxes_lay_out(&page->boxes, &page->tree, page->look.zoom, page->graph.width);
    while (!flame_boxes_find(&page->boxes, page->look.cursor))
        move_vertically(page, -1);
}

static int rows_moved(enum action action, int height)
{
    static const struct {
        enum action up, down;
        int rows, halves;
    } moves[] = {{ACTION_UP, ACTION_DOWN, 1, 0},
                 {ACTION_HALF_UP, ACTION_HALF_DOWN, 0, 1},
                 {ACTION_PAGE_UP, ACTION_PAGE_DOWN, 0, 2},
                 {ACTION_FIRST, ACTION_LAST, 1 << 20, 0}};
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (action == moves[i].up || action == moves[i].down)
            return (action == moves[i].up ? -1 : 1) *
                   (moves[i].rows + moves[i].halves * height / 2);
    return 0;
}

static bool act(struct page *base, struct page_context *context, enum action action)
{
    struct flame_page *page = (struct flame_page *)base;
    bool backs_out = action == ACTION_BACK || (action == ACTION_CANCEL && !context->sought);
    if (action == ACTION_INVERT) {
        flame_page_set_inverted(base, !page->inverted);
    } else if (frame_tree_is_empty(&page->tree) || !page->graph.width) {
        return false;
    } else if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        move_sideways(page, action == ACTION_LEFT ? -1 : 1);
    } else if (action == ACTION_ZOOM_IN) {
        page->look.zoom = page->look.cursor;
    } else if (action == ACTION_ZOOM_OUT) {
        zoom_out(page);
        keep_cursor_in_sight(page);
    } else if (action == ACTION_ZOOM_ALL || (backs_out && page->look.zoom != FRAME_TREE_ROOT)) {
        page->look.zoom = FRAME_TREE_ROOT;
        keep_cursor_in_sight(page);
    } else if (action == ACTION_HOTTEST) {
        page->look.cursor = frame_tree_hottest_below(&page->tree, page->look.cursor);
    } else {
        move_vertically(page, rows_moved(action, page->graph.height));
        return rows_moved(action, 2) != 0;
    }
    return true;
}

static bool click(struct page *base, struct page_context *context, const struct mouse *mouse)
{
    struct flame_page *page = (struct flame_page *)base;
    (void)context;
    if (mouse->gesture != MOUSE_PRESS || !rect_contains(page->graph, mouse->x, mouse->y))
        return false;
    uint32_t depth = page->look.top_depth + (uint32_t)(mouse->y - page->graph.y);
    int x = mouse->x - page->graph.x;
    array_each (box, &page->boxes) {
        if (box->depth != depth || x < box->x || x >= box->x + box->width)
            continue;
        bool again = page->look.cursor == box->node;
        page->look.cursor = box->node;
        return again;
    }
    return false;
}

static bool search(struct page *base, struct page_context *context, const char *sought,
                   int direction)
{
    struct flame_page *page = (struct flame_page *)base;
    (void)context;
    if (frame_tree_is_empty(&page->tree))
        return false;
    struct frame_matches matches =
        frame_tree_search(&page->tree, sought, page->look.cursor, direction);
    page->matched_ns = matches.total_ns;
    if (matches.next == NO_ID)
        return false;
    if (!flame_boxes_find(&page->boxes, matches.next))
        page->look.zoom = FRAME_TREE_ROOT;
    page->look.cursor = matches.next;
    return true;
}

static void subject(const struct page *base, const struct page_context *context,
                    struct row *subject)
{
    const struct flame_page *page = (const struct flame_page *)base;
    (void)context;
    if (!frame_tree_is_empty(&page->tree))
        subject->function = frame_tree_node(&page->tree, page->look.cursor).function;
}

static void release(struct page *base)
{
    struct flame_page *page = (struct flame_page *)base;
    frame_tree_free(&page->tree);
    array_free(&page->boxes);
    kept_request_free(&page->kept);
}

struct page *flame_page_create(void)
{
    static const struct page_kind kind = {rebuild, draw, act, click, search, subject, release};
    return page_create(&kind, sizeof(struct flame_page), IN_FLAME);
}

struct page *flame_page_of_diff(const struct view *diff, const struct view_request *request)
{
    struct page *page = flame_page_create();
    page->view = diff;
    page->situation |= IN_DIFF;
    ((struct flame_page *)page)->kept = kept_request_from(request);
    page->request = &((struct flame_page *)page)->kept.request;
    return page;
}
