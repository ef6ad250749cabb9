/* A flame graph as one SVG file. It needs its script only for zooming. */
#include <string.h>

#include "analysis/call_tree.h"
#include "base/quantity.h"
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
    const struct profile *profile;
    struct call_tree *tree;
    double whole_ns;
    uint32_t deepest;
    struct buffer frames;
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

static void add_frame(struct flame *flame, const struct call_node *node, int64_t left_ns)
{
    const char *name = node->depth ? function_name(flame->profile, node->function) : "all";
    const char *object = node->depth ? function_object_name(flame->profile, node->function) : "";
    double percent = 100 * (double)node->total.value / flame->whole_ns;
    struct buffer *out = &flame->frames;
    buffer_format(
        out, "<svg class=\"frame%s\" x=\"%.5f%%\" y=\"%u\" width=\"%.5f%%\" height=\"%d\"><title>",
        node->inlined ? " inlined" : "", 100 * (double)left_ns / flame->whole_ns,
        TOP + node->depth * ROW_HEIGHT, percent, ROW_HEIGHT);
    add_xml(out, name);
    buffer_format(out, "%s\n%.2f%%, %s, %s samples\n", node->inlined ? " (inlined)" : "", percent,
                  quantity_duration(node->total.value).text,
                  quantity_count((int64_t)node->total.count).text);
    add_xml(out, object);
    buffer_format(out,
                  "</title><rect width=\"100%%\" height=\"%d\" fill=\"hsl(%u,%d%%,%u%%)\"/><text "
                  "x=\"3\" y=\"12.5\">",
                  ROW_HEIGHT, hash_text(object) % 360, *object ? 65 : 0, 68 + hash_text(name) % 14);
    add_xml(out, name);
    buffer_add_text(out, "</text></svg>\n");
    flame->deepest = MAX(flame->deepest, node->depth);
}

static void add_subtree(struct flame *flame, uint32_t id, int64_t left_ns)
{
    struct call_node node = call_tree_node(flame->tree, id);
    if ((double)node.total.value < LEAST_SHARE * flame->whole_ns)
        return;
    add_frame(flame, &node, left_ns);
    struct call_children children = call_tree_children(flame->tree, id);
    for (uint32_t child = children.first; child < children.first + children.count; child++) {
        add_subtree(flame, child, left_ns);
        left_ns += call_tree_node(flame->tree, child).total.value;
    }
}

static void add_heading(struct buffer *out, const struct export_job *job, struct weight sum)
{
    const struct selection *selection = job->selection;
    buffer_add_text(out, "<text x=\"6\" y=\"19\" style=\"font-size:15px\">");
    add_xml(out,
            *selection->profile->command ? selection->profile->command : selection->profile->path);
    buffer_format(out, "</text>\n<text x=\"6\" y=\"38\">%s of %s, %s samples",
                  quantity_duration(sum.value).text,
                  job->metric == METRIC_WALL ? "running and waiting" : "CPU time",
                  quantity_count((int64_t)sum.count).text);
    if (*selection->filter)
        buffer_add_text(out, ", in ");
    add_xml(out, selection->filter);
    buffer_add_text(out, ". Click a frame to zoom in, and the top one to zoom out.</text>\n");
}

void export_svg(const struct export_job *job)
{
    struct stack_weights weights = stack_weights_of(job->selection, job->metric);
    struct flame flame = {job->selection->profile, call_tree_create(&weights, false),
                          (double)MAX(weights.sum.value, 1)};
    add_heading(&flame.frames, job, weights.sum);
    add_subtree(&flame, CALL_TREE_ROOT, 0);
    fprintf(job->out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
            "<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "%s<script><![CDATA[%s]]></script>\n</svg>\n",
            TOP + (flame.deepest + 2) * ROW_HEIGHT, style, buffer_text(&flame.frames), script);
    buffer_free(&flame.frames);
    call_tree_destroy(flame.tree);
    stack_weights_free(&weights);
}
