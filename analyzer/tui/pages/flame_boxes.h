/* Where a flame graph's frames stand, and how they look. A zeroed set is empty and ready. */
#pragma once

#include "tui/pages/frame_tree.h"
#include "tui/terminal/pen.h"

struct flame_box {
    uint32_t node, depth;
    int x, width;
};

/* By depth, then from the left. */
struct flame_boxes {
    ARRAY_OF(struct flame_box);
};

/* `zoom` and the frames that lead to it take the whole width. Frames too thin to see get no box. */
void flame_boxes_lay_out(struct flame_boxes *boxes, struct frame_tree *tree, uint32_t zoom,
                         int width);
/* NULL if there is none. */
const struct flame_box *flame_boxes_find(const struct flame_boxes *boxes, uint32_t node);

struct flame_look {
    uint32_t cursor, zoom; /* nodes */
    uint32_t top_depth;
    const char *program; /* the binary that gets the warmest colours */
    const char *sought;  /* or NULL */
};

void flame_boxes_draw(const struct flame_boxes *boxes, const struct frame_tree *tree,
                      const struct flame_look *look, struct rect area);
