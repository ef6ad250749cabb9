/* Folded stacks: `root;...;leaf COUNT`. */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "base/text.h"
#include "output/export/export.h"

struct folding {
    const struct export_job *job;
    struct call_tree *tree;
    struct buffer path;
};

/* Under the wall metric there are no samples to count, so time counts in periods. */
static uint64_t count_of(const struct export_job *job, struct weight weight)
{
    uint64_t period_ns = (uint64_t)MAX(job->selection->profile->period_ns, 1);
    return job->metric == METRIC_WALL ? ((uint64_t)weight.value + period_ns / 2) / period_ns
                                      : weight.count;
}

static void add_name(struct buffer *path, const char *name)
{
    size_t start = path->count;
    text_add_printable(path, name);
    for (size_t i = start; i < path->count; i++)
        if (path->items[i] == ';')
            path->items[i] = ':';
}

static void write_children(struct folding *folding, uint32_t parent)
{
    struct call_children children = call_tree_children(folding->tree, parent);
    size_t length = folding->path.count;
    for (uint32_t id = children.first;
         id < children.first + children.count && !ferror(folding->job->out); id++) {
        struct call_node node = call_tree_node(folding->tree, id);
        add_name(&folding->path, function_name(folding->job->selection->profile, node.function));
        uint64_t count = count_of(folding->job, node.self);
        if (count)
            fprintf(folding->job->out, "%s %" PRIu64 "\n", buffer_text(&folding->path), count);
        buffer_add_byte(&folding->path, ';');
        write_children(folding, id);
        folding->path.count = length;
    }
}

void export_folded(const struct export_job *job)
{
    struct stack_weights weights = stack_weights_of(job->selection, job->metric);
    struct folding folding = {job, call_tree_create(&weights, false)};
    write_children(&folding, CALL_TREE_ROOT);
    buffer_free(&folding.path);
    call_tree_destroy(folding.tree);
    stack_weights_free(&weights);
}
