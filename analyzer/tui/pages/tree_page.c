#include "tui/pages/tree_page.h"

#include <assert.h>

#include "base/id_map.h"
#include "tui/pages/frame_tree.h"
#include "tui/widgets/list.h"
#include "views/metric_table.h"

enum { TOTAL, SELF, BAR, TIME, NAME, OBJECT };

static const struct column columns[] = {
    [TOTAL] = {NULL, "total", COLUMN_SHARE},
    [SELF] = {NULL, "self", COLUMN_SHARE, COLUMN_BLANK_ZERO},
    [BAR] = {NULL, "", COLUMN_BAR, COLUMN_OPTIONAL},
    [TIME] = {NULL, "time", COLUMN_DURATION, COLUMN_OPTIONAL},
    [NAME] = {NULL, "function", COLUMN_FUNCTION, COLUMN_INDENTED},
    [OBJECT] = {NULL, "object", COLUMN_TEXT, COLUMN_OPTIONAL},
};

struct tree_page {
    struct page page;
    struct frame_tree tree;
    struct frame_tree estimates;  /* the part of it that was inferred; often empty */
    struct id_map estimate_nodes; /* by node id */
    bool inverted, skips;
    bool placed;        /* it has been opened to where the eye should start */
    struct id_map open; /* by node id */
    struct list list;
    ARRAY(uint32_t) nodes; /* by row */
};

static bool is_open(const struct tree_page *page, uint64_t id)
{
    return id_map_get(&page->open, id) != NO_ID;
}

static void add_row(struct table *table, const struct frame_node *node, int64_t whole_ns)
{
    struct row *row = table_add_row(table, node->id);
    row->function = node->function;
    row->depth = node->depth - 1;
    row->flags = (node->inlined ? ROW_INLINED : 0) | (node->has_children ? ROW_HAS_CHILDREN : 0);
    row->cells[TOTAL] = row->cells[BAR] = cell_share(node->total_ns, whole_ns);
    row->cells[SELF] = cell_share(node->self_ns, whole_ns);
    row->cells[TIME] = cell_integer(node->total_ns);
    row->cells[NAME] = cell_text(node->name);
    row->cells[OBJECT] = cell_text(node->object);
}

/* By id rather than by path, which skipped frames would break. */
static void index_estimates(struct tree_page *page)
{
    id_map_clear(&page->estimate_nodes);
    for (uint32_t index = 0, count = !frame_tree_is_empty(&page->estimates); index < count;
         index++) {
        id_map_put(&page->estimate_nodes, frame_tree_node(&page->estimates, index).id, index);
        count += frame_tree_children(&page->estimates, index).count;
    }
}

static bool rests_on_estimates(const struct tree_page *page, const struct frame_node *whole)
{
    uint32_t index = id_map_get(&page->estimate_nodes, whole->id);
    if (index == NO_ID)
        return false;
    struct frame_node part = frame_tree_node(&page->estimates, index);
    return metric_table_is_estimate(part.self_ns, whole->self_ns) ||
           metric_table_is_estimate(part.total_ns, whole->total_ns);
}

static void list_open_nodes(struct tree_page *page)
{
    struct table table = {.fixed_order = true};
    table_set_columns(&table, columns, COUNT_OF(columns));
    int64_t whole_ns = frame_tree_node(&page->tree, FRAME_TREE_ROOT).total_ns;
    ARRAY(uint32_t) pending = {0};
    array_push(&pending, FRAME_TREE_ROOT);
    page->nodes.count = 0;
    while (pending.count) {
        uint32_t index = pending.items[--pending.count];
        struct frame_node node = frame_tree_node(&page->tree, index);
        if (index != FRAME_TREE_ROOT) {
            add_row(&table, &node, whole_ns);
            array_last(&table.rows)->flags |= rests_on_estimates(page, &node) ? ROW_ESTIMATED : 0;
            array_push(&page->nodes, index);
            if (!is_open(page, node.id))
                continue;
        }
        struct call_children children = frame_tree_children(&page->tree, index);
        for (uint32_t child = children.first + children.count; child-- > children.first;)
            array_push(&pending, child);
    }
    array_free(&pending);
    metric_table_set_unit(&table, page->tree.profile, page->tree.weights.metric);
    list_replace(&page->list, &table);
}

/* Opens the way to a node, and puts the cursor on it. */
static void reveal(struct tree_page *page, uint32_t target)
{
    for (uint32_t index = target; index != FRAME_TREE_ROOT;) {
        index = frame_tree_node(&page->tree, index).parent;
        id_map_put(&page->open, frame_tree_node(&page->tree, index).id, 0);
    }
    list_open_nodes(page);
    for (size_t row = 0; row < page->nodes.count; row++)
        if (page->nodes.items[row] == target)
            scroll_jump(&page->list.scroll, row);
}

/* Past the frames that nearly every stack begins with, and no further. */
static void open_to_first_fork(struct tree_page *page)
{
    int64_t whole_ns = frame_tree_node(&page->tree, FRAME_TREE_ROOT).total_ns;
    uint32_t node = frame_tree_heaviest_child(&page->tree, FRAME_TREE_ROOT);
    if (page->inverted || node == NO_ID)
        return;
    for (uint32_t child; (child = frame_tree_heaviest_child(&page->tree, node)) != NO_ID;
         node = child) {
        struct frame_node here = frame_tree_node(&page->tree, node);
        id_map_put(&page->open, here.id, 0);
        if (frame_tree_node(&page->tree, child).total_ns < here.total_ns - whole_ns / 20)
            break;
    }
    reveal(page, node);
}

static void rebuild(struct page *base, struct page_context *context)
{
    struct tree_page *page = (struct tree_page *)base;
    struct error error = {0};
    bool skips = context->skips_shared && !page->inverted;
    page->placed &= skips == page->skips;
    page->skips = skips;
    page_set_title(base, "%s by %s%s%s", page->inverted ? "Inverted call tree" : "Call tree",
                   context_scope(context).text, context->fold_recursion ? ", recursion folded" : "",
                   skips ? ", shared frames skipped" : "");
    if (!frame_tree_of_calls(&page->tree, context_selection(context), context, page->inverted,
                             &error)) {
        struct table table = {0};
        table.if_empty = table_keep_text(&table, error.message);
        page->nodes.count = 0;
        list_replace(&page->list, &table);
        return;
    }
    if (skips)
        frame_tree_skip_shared(&page->tree);
    struct selection masked = *context_selection(context);
    masked.only_estimates = true;
    if (masked.profile->has_estimates)
        frame_tree_of_calls(&page->estimates, &masked, context, page->inverted, &error);
    index_estimates(page);
    list_open_nodes(page);
    if (!page->placed)
        open_to_first_fork(page);
    page->placed = true;
}

static void draw(struct page *page, struct page_context *context, struct rect area)
{
    list_draw(&((struct tree_page *)page)->list, area, context->sought);
}

void tree_page_set_inverted(struct page *base, bool inverted)
{
    struct tree_page *page = (struct tree_page *)base;
    if (page->inverted == inverted)
        return;
    page->inverted = inverted;
    page->placed = false;
    page->list.scroll = (struct scroll){0};
    table_free(&page->list.table);
    id_map_clear(&page->open);
    base->state = PAGE_STALE;
}

static void set_open(struct tree_page *page, uint64_t id, bool open)
{
    if (open)
        id_map_put(&page->open, id, 0);
    else
        id_map_remove(&page->open, id);
    list_open_nodes(page);
}

static bool act(struct page *base, struct page_context *context, enum action action)
{
    struct tree_page *page = (struct tree_page *)base;
    (void)context;
    if (action == ACTION_INVERT) {
        tree_page_set_inverted(base, !page->inverted);
        return true;
    }
    if (!list_current(&page->list))
        return false;
    assert(page->nodes.count == page->list.table.rows.count);
    uint32_t index = page->nodes.items[page->list.scroll.cursor];
    struct frame_node node = frame_tree_node(&page->tree, index);
    bool open = node.has_children && is_open(page, node.id);
    if (action == ACTION_HOTTEST)
        reveal(page, frame_tree_hottest_below(&page->tree, index));
    else if (action == ACTION_OPEN || action == (open ? ACTION_LEFT : ACTION_RIGHT))
        set_open(page, node.id, !open);
    else if (action == ACTION_RIGHT)
        list_act(&page->list, ACTION_DOWN);
    else if (action == ACTION_LEFT)
        reveal(page, node.parent);
    else
        return list_act(&page->list, action);
    return true;
}

static bool click(struct page *page, struct page_context *context, const struct mouse *mouse)
{
    (void)context;
    return list_click(&((struct tree_page *)page)->list, mouse);
}

static bool search(struct page *base, struct page_context *context, const char *sought,
                   int direction)
{
    struct tree_page *page = (struct tree_page *)base;
    (void)context;
    if (!list_current(&page->list))
        return false;
    uint32_t from = page->nodes.items[page->list.scroll.cursor];
    uint32_t found = frame_tree_search(&page->tree, sought, from, direction).next;
    if (found != NO_ID)
        reveal(page, found);
    return found != NO_ID;
}

static void subject(const struct page *page, const struct page_context *context,
                    struct row *subject)
{
    const struct row *row = list_current(&((const struct tree_page *)page)->list);
    (void)context;
    if (row)
        *subject = *row;
}

static void release(struct page *base)
{
    struct tree_page *page = (struct tree_page *)base;
    list_free(&page->list);
    frame_tree_free(&page->tree);
    frame_tree_free(&page->estimates);
    id_map_free(&page->estimate_nodes);
    id_map_free(&page->open);
    array_free(&page->nodes);
}

struct page *tree_page_create(void)
{
    static const struct page_kind kind = {rebuild, draw, act, click, search, subject, release};
    struct tree_page *page = (struct tree_page *)page_create(&kind, sizeof *page, IN_TREE);
    page->list.folding = true;
    return &page->page;
}
