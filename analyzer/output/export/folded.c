/* Folded stacks: `root;...;leaf COUNT`, or for a comparison `root;...;leaf BEFORE AFTER`. */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "analysis/diff_tree.h"
#include "base/text.h"
#include "output/export/export.h"

struct folding {
    const struct export_job *job;
    int64_t unit; /* what a count of 1 stands for */
    int64_t remainders[SIDE_COUNT];
    struct buffer path;
};

/* Time counts in periods, whether or not it has samples. What rounding leaves over goes to the next
 * line, so that many light stacks keep their weight together. */
static int64_t count_of(struct folding *folding, enum side side, int64_t value)
{
    if (value <= 0)
        return 0;
    int64_t owed = MIN(value, INT64_MAX / 4) + folding->remainders[side];
    int64_t count = (owed + folding->unit / 2) / folding->unit;
    folding->remainders[side] = owed - count * folding->unit;
    return count;
}

static void add_name(struct buffer *path, const char *name)
{
    size_t start = path->count;
    text_add_printable(path, name);
    for (size_t i = start; i < path->count; i++)
        if (path->items[i] == ';')
            path->items[i] = ':';
}

static void write_calls(struct folding *folding, struct call_tree *tree, uint32_t parent)
{
    struct call_children children = call_tree_children(tree, parent);
    size_t length = folding->path.count;
    for (uint32_t id = children.first;
         id < children.first + children.count && !ferror(folding->job->out); id++) {
        struct call_node node = call_tree_node(tree, id);
        add_name(&folding->path, function_name(folding->job->selection->profile, node.function));
        int64_t count = count_of(folding, SIDE_NEW, node.self.value);
        if (count)
            fprintf(folding->job->out, "%s %" PRId64 "\n", buffer_text(&folding->path), count);
        buffer_add_byte(&folding->path, ';');
        write_calls(folding, tree, id);
        folding->path.count = length;
    }
}

static void write_changes(struct folding *folding, const struct diff_tree *tree,
                          const struct diff_node *parent)
{
    size_t length = folding->path.count;
    for (uint32_t i = 0; i < parent->child_count && !ferror(folding->job->out); i++) {
        const struct diff_node *node = &tree->items[parent->first_child + i];
        add_name(&folding->path, folding->job->comparison->functions.items[node->match].name);
        int64_t before = count_of(folding, SIDE_BASE, node->self.base_ns);
        int64_t after = count_of(folding, SIDE_NEW, node->self.ns);
        if (before || after)
            fprintf(folding->job->out, "%s %" PRId64 " %" PRId64 "\n", buffer_text(&folding->path),
                    before, after);
        buffer_add_byte(&folding->path, ';');
        write_changes(folding, tree, node);
        folding->path.count = length;
    }
}

/* Counts for one interval would mostly round to 0, so the base is scaled to the new side's extent.
 */
static void write_comparison(struct folding *folding)
{
    struct comparison scaled = *folding->job->comparison;
    scaled.sides[SIDE_BASE].divisor /= scaled.sides[SIDE_NEW].divisor;
    scaled.sides[SIDE_NEW].divisor = 1;
    struct diff_tree tree = {0};
    diff_tree_build(&tree, &scaled);
    write_changes(folding, &tree, &tree.items[DIFF_TREE_ROOT]);
    array_free(&tree);
}

void export_folded(const struct export_job *job)
{
    struct folding folding = {
        job, job->metric < METRIC_BUILTIN_COUNT ? MAX(job->selection->profile->period_ns, 1) : 1};
    if (job->comparison) {
        write_comparison(&folding);
    } else {
        struct stack_weights weights = stack_weights_of(job->selection, job->metric);
        weights.profile = job->profile;
        struct call_tree *tree = call_tree_create(&weights, false);
        write_calls(&folding, tree, CALL_TREE_ROOT);
        call_tree_destroy(tree);
        stack_weights_free(&weights);
    }
    buffer_free(&folding.path);
}
