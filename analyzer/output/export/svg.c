/* A flame graph as one SVG file, in red and blue for a comparison. It needs its script only for
 * zooming. */
#include <math.h>
#include <string.h>

#include "analysis/call_tree.h"
#include "analysis/diff_tree.h"
#include "analysis/metric_text.h"
#include "analysis/program_roots.h"
#include "analysis/recursion.h"
#include "base/text.h"
#include "output/export/export.h"

enum { ROW_HEIGHT = 17, TOP = 48, LONGEST_NAME_BYTES = 400 };

/* Narrower frames could hardly be reached by zooming, and would make the file huge. */
#define LEAST_SHARE 0.0001

static const char style[] =
    "text{font:12px sans-serif;fill:#111;pointer-events:none}"
    ".frame{cursor:pointer}.frame rect{stroke:#fff;stroke-width:.6}.frame:hover rect{stroke:#000}"
    ".inlined text{font-style:italic}";

static const char script[] =
    "const frames=[...document.querySelectorAll('.frame')];"
    "const "
    "boxes=frames.map(f=>[parseFloat(f.getAttribute('x')),parseFloat(f.getAttribute('width'))]);"
    "frames.forEach((clicked,at)=>clicked.addEventListener('click',()=>{"
    "const [left,width]=boxes[at],place=x=>Math.min(100,Math.max(0,(x-left)/width*100));"
    "frames.forEach((f,i)=>{const from=place(boxes[i][0]),to=place(boxes[i][0]+boxes[i][1]);"
    "f.setAttribute('x',from+'%');f.setAttribute('width',to-from+'%');});}));";

struct flame {
    const struct export_job *job;
    double whole;
    uint32_t deepest;
    struct buffer frames;
};

struct svg_box {
    const char *name, *object;
    uint32_t depth;
    bool inlined;
    int64_t left, width; /* in the metric's unit */
    char figures[256];
    char colour[48];
};

/* The one way for outside text into the picture. */
static void add_xml(struct buffer *out, const char *text)
{
    char *cut = memory_substring(text, strnlen(text, LONGEST_NAME_BYTES));
    struct buffer printable = {0};
    text_add_printable(&printable, cut);
    for (const char *at = buffer_text(&printable); *at;) {
        uint32_t code_point;
        size_t length = text_decode(at, &code_point);
        if (code_point == 0xfffe || code_point == 0xffff)
            code_point = 0xfffd; /* XML has no such characters */
        if (code_point >= 0x80 || strchr("<>&\"'", *at))
            buffer_format(out, "&#%u;", code_point);
        else
            buffer_add_byte(out, code_point);
        at += MAX(length, 1);
    }
    buffer_free(&printable);
    free(cut);
}

static struct quantity_text value_text(const struct flame *flame, int64_t value)
{
    return metric_value_text(flame->job->selection->profile, flame->job->metric, value);
}

static void add_box(struct flame *flame, const struct svg_box *box)
{
    struct buffer *out = &flame->frames;
    buffer_format(
        out, "<svg class=\"frame%s\" x=\"%.5f%%\" y=\"%u\" width=\"%.5f%%\" height=\"%d\"><title>",
        box->inlined ? " inlined" : "", 100 * (double)box->left / flame->whole,
        TOP + box->depth * ROW_HEIGHT, 100 * (double)box->width / flame->whole, ROW_HEIGHT);
    add_xml(out, box->name);
    buffer_format(out, "%s\n%s\n", box->inlined ? " (inlined)" : "", box->figures);
    add_xml(out, box->object);
    buffer_format(
        out, "</title><rect width=\"100%%\" height=\"%d\" fill=\"%s\"/><text x=\"3\" y=\"12.5\">",
        ROW_HEIGHT, box->colour);
    add_xml(out, box->name);
    buffer_add_text(out, "</text></svg>\n");
    flame->deepest = MAX(flame->deepest, box->depth);
}

static void add_calls(struct flame *flame, struct call_tree *tree, uint32_t id, int64_t left)
{
    const struct profile *profile = flame->job->selection->profile;
    struct call_node node = call_tree_node(tree, id);
    if ((double)node.total.value < LEAST_SHARE * flame->whole)
        return;
    struct svg_box box = {node.depth ? function_name(profile, node.function) : "all",
                          node.depth ? function_object_name(profile, node.function) : "",
                          node.depth,
                          node.inlined,
                          left,
                          node.total.value};
    snprintf(box.figures, sizeof box.figures, "%.2f%%, %s, %s samples",
             100 * (double)box.width / flame->whole, value_text(flame, box.width).text,
             quantity_count((int64_t)node.total.count).text);
    snprintf(box.colour, sizeof box.colour, "hsl(%u,%d%%,%u%%)", hash_text(box.object) % 360,
             *box.object ? 65 : 0, 68 + hash_text(box.name) % 14);
    add_box(flame, &box);
    struct call_children children = call_tree_children(tree, id);
    for (uint32_t child = children.first; child < children.first + children.count; child++) {
        add_calls(flame, tree, child, left);
        left += call_tree_node(tree, child).total.value;
    }
}

/* As wide as both sides together, so that a path that has gone still shows. */
static int64_t width_of(const struct diff_node *node)
{
    return MIN(node->total.base_ns, INT64_MAX / 4) + MIN(node->total.ns, INT64_MAX / 4);
}

/* The larger the part that changed, the deeper the colour; a change within the noise stays pale. */
static void colour_change(struct svg_box *box, const struct diff_node *node)
{
    enum { PALEST = 235, NOISE_DEPTH = 15, LEAST_DEPTH = 45, FURTHER_DEPTH = 90 };
    double part = fabs((double)node->total.delta_ns) / (double)MAX(box->width, 1);
    int others =
        PALEST - (node->total_significant ? LEAST_DEPTH + (int)(FURTHER_DEPTH * fmin(part, 1))
                  : node->total.delta_ns  ? NOISE_DEPTH
                                          : 0);
    snprintf(box->colour, sizeof box->colour, "rgb(%d,%d,%d)",
             node->total.delta_ns > 0 ? 255 : others, others,
             node->total.delta_ns < 0 ? 255 : others);
}

static void add_changes(struct flame *flame, const struct diff_tree *tree,
                        const struct diff_node *node, int64_t left)
{
    const struct change *change = &node->total;
    struct svg_box box = {"all", "", node->depth, false, left, width_of(node)};
    if ((double)box.width < LEAST_SHARE * flame->whole)
        return;
    if (node->depth) {
        const struct matched_function *function =
            &flame->job->comparison->functions.items[node->match];
        box.name = function->name;
        box.object = function->object;
    }
    snprintf(box.figures, sizeof box.figures, "%s to %s: %s%s &#177;%s%s",
             value_text(flame, change->base_ns).text, value_text(flame, change->ns).text,
             change->delta_ns > 0 ? "+" : "", value_text(flame, change->delta_ns).text,
             value_text(flame, change->error_ns).text,
             change->delta_ns && !node->total_significant ? ", within the noise" : "");
    colour_change(&box, node);
    add_box(flame, &box);
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count;
         child++) {
        add_changes(flame, tree, &tree->items[child], left);
        left += MIN(width_of(&tree->items[child]), box.left + box.width - left);
    }
}

/* Takes over `summary`. */
static void add_heading(struct flame *flame, char *summary)
{
    const struct selection *selection = flame->job->selection;
    struct buffer *out = &flame->frames;
    buffer_add_text(out, "<text x=\"6\" y=\"19\" style=\"font-size:15px\">");
    add_xml(out,
            *selection->profile->command ? selection->profile->command : selection->profile->path);
    buffer_add_text(out, "</text>\n<text x=\"6\" y=\"38\">");
    add_xml(out, summary);
    if (*selection->filter)
        buffer_add_text(out, ", in ");
    add_xml(out, selection->filter);
    buffer_format(out, ".%s Click a frame to zoom in, and the top one to zoom out.</text>\n",
                  flame->job->comparison ? " Red is more, and blue is less." : "");
    free(summary);
}

static void draw_selection(struct flame *flame)
{
    const struct export_job *job = flame->job;
    struct stack_weights weights = program_roots_weights(job->selection, job->metric);
    if (job->fold_recursion)
        recursion_fold_weights(&weights);
    struct call_tree *tree = call_tree_create(&weights, false);
    flame->whole = (double)MAX(weights.sum.value, 1);
    add_heading(flame, memory_format(
                           "%s of %s, %s samples", value_text(flame, weights.sum.value).text,
                           job->metric == METRIC_WALL ? "running and waiting"
                                                      : metric_title(weights.profile, job->metric),
                           quantity_count((int64_t)weights.sum.count).text));
    add_calls(flame, tree, CALL_TREE_ROOT, 0);
    call_tree_destroy(tree);
    stack_weights_free(&weights);
}

static void draw_comparison(struct flame *flame)
{
    const struct comparison *comparison = flame->job->comparison;
    struct diff_tree tree = {0};
    diff_tree_build(&tree, comparison);
    const struct diff_node *root = &tree.items[DIFF_TREE_ROOT];
    const struct selection *base = comparison->base;
    flame->whole = (double)MAX(width_of(root), 1);
    add_heading(flame,
                memory_format("%s %s %s went from %s (%s%s%s) to %s",
                              metric_title(flame->job->selection->profile, flame->job->metric),
                              comparison->per == PER_TOTAL ? "in" : "per",
                              comparison_per_name(comparison),
                              value_text(flame, root->total.base_ns).text, base->profile->path,
                              *base->filter ? ", " : "", base->filter,
                              value_text(flame, root->total.ns).text));
    add_changes(flame, &tree, root, 0);
    array_free(&tree);
}

void export_svg(const struct export_job *job)
{
    struct flame flame = {job};
    (job->comparison ? draw_comparison : draw_selection)(&flame);
    fprintf(job->out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
            "<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "%s<script><![CDATA[%s]]></script>\n</svg>\n",
            TOP + (flame.deepest + 2) * ROW_HEIGHT, style, buffer_text(&flame.frames), script);
    buffer_free(&flame.frames);
}
