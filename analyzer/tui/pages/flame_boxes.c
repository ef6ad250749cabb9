#include "tui/pages/flame_boxes.h"

#include <math.h>
#include <string.h>

#include "views/text_fit.h"

static void add_children(struct flame_boxes *boxes, struct frame_tree *tree,
                         struct flame_box parent, double columns_per_ns)
{
    struct call_children children = frame_tree_children(tree, parent.node);
    double exact = 0;
    int x = 0;
    for (uint32_t child = children.first; child < children.first + children.count; child++) {
        double width = (double)frame_tree_node(tree, child).total_ns * columns_per_ns;
        if (width < 0.5)
            continue;
        exact += width;
        int end = (int)MIN(MAX(round(exact), x + 1), parent.width);
        if (end <= x)
            break;
        array_push(boxes, (struct flame_box){child, parent.depth + 1, parent.x + x, end - x});
        x = end;
    }
}

void flame_boxes_lay_out(struct flame_boxes *boxes, struct frame_tree *tree, uint32_t zoom,
                         int width)
{
    struct frame_node zoomed = frame_tree_node(tree, zoom);
    array_resize(boxes, zoomed.depth + 1);
    for (uint32_t depth = zoomed.depth + 1, node = zoom; depth--;) {
        boxes->items[depth] = (struct flame_box){node, depth, 0, width};
        node = frame_tree_node(tree, node).parent;
    }
    double columns_per_ns = width / (double)MAX(zoomed.total_ns, 1);
    for (size_t i = zoomed.depth; i < boxes->count; i++)
        add_children(boxes, tree, boxes->items[i], columns_per_ns);
}

const struct flame_box *flame_boxes_find(const struct flame_boxes *boxes, uint32_t node)
{
    array_each (box, boxes)
        if (box->node == node)
            return box;
    return NULL;
}

/* From -1 for a frame that has gone to 1 for one that is new; 0 within the noise. */
static double relative_change(const struct diff_node *change)
{
    if (!change->total_significant)
        return 0;
    return (double)change->total.delta_ns /
           (double)MAX(MAX(change->total.base_ns, change->total.ns), 1);
}

static struct style box_style(const struct frame_node *node, const struct flame_look *look)
{
    if (look->sought && node->depth && pen_find(node->name, look->sought))
        return theme_style(ROLE_MATCH);
    if (node->change)
        return theme_flame_change(relative_change(node->change));
    if (!*node->object)
        return theme_flame_neutral();
    uint32_t hue =
        strcmp(node->object, look->program) == 0 ? 0 : hash_text(node->object) | 1U << 31;
    return theme_flame(hue, hash_text(node->name), node->inlined);
}

/* What colour would say, for those who cannot see it. */
static const char *box_mark(const struct frame_node *node)
{
    if (node->change && relative_change(node->change) != 0)
        return relative_change(node->change) > 0 ? "+" : "-";
    return node->inlined ? theme_glyph(GLYPH_INLINED) : "";
}

static void draw_box(struct pen pen, const struct frame_node *node, struct style style)
{
    struct pen filler = pen;
    pen_repeat(&filler, style, theme_has_colour() ? " " : "_", pen_room(&pen));
    pen_repeat(&pen, style, theme_glyph(GLYPH_DIVIDER), 1);
    if (pen_room(&pen) < 2)
        return;
    struct buffer name = {0};
    pen_styled(&pen, style, box_mark(node));
    text_fit_function(&name, node->name, (size_t)pen_room(&pen));
    pen_styled(&pen, style, buffer_text(&name));
    buffer_free(&name);
}

void flame_boxes_draw(const struct flame_boxes *boxes, const struct frame_tree *tree,
                      const struct flame_look *look, struct rect area)
{
    uint32_t zoom_depth = frame_tree_node(tree, look->zoom).depth;
    array_each (box, boxes) {
        if (box->depth < look->top_depth || box->depth - look->top_depth >= (uint32_t)area.height)
            continue;
        struct frame_node node = frame_tree_node(tree, box->node);
        struct style style = box->node == look->cursor ? theme_style(ROLE_CURSOR)
                             : box->depth < zoom_depth ? theme_style(ROLE_FAINT)
                                                       : box_style(&node, look);
        struct pen pen = pen_at(area, (int)(box->depth - look->top_depth));
        pen_skip(&pen, box->x);
        draw_box(pen_split(&pen, box->width), &node, style);
    }
}
