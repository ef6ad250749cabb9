#include "tui/pages/frame_tree.h"

#include "analysis/program_roots.h"
#include "analysis/recursion.h"
#include "tui/terminal/pen.h"

void frame_tree_free(struct frame_tree *tree)
{
    if (tree->calls) {
        call_tree_destroy(tree->calls);
        stack_weights_free(&tree->weights);
    }
    if (tree->comparison)
        comparison_destroy(tree->comparison);
    array_free(&tree->diff);
    *tree = (struct frame_tree){0};
}

bool frame_tree_of_calls(struct frame_tree *tree, const struct selection *selection,
                         const struct page_context *context, bool inverted, struct error *error)
{
    enum metric metric = context->metric;
    frame_tree_free(tree);
    if (selection->profile->traits & STREAM_FLAT)
        return error_set(error,
                         "This view needs call stacks, and %s has none; the functions and "
                         "lines views work without them.",
                         selection->profile->path);
    tree->profile = selection->profile;
    struct selection counted = *selection;
    counted.without_idle = !context->counts_idle;
    tree->weights = program_roots_weights(&counted, metric);
    if (context->fold_recursion)
        recursion_fold_weights(&tree->weights);
    tree->calls = call_tree_create(&tree->weights, inverted);
    if (!frame_tree_is_empty(tree))
        return true;
    char *reason = view_explain_empty(selection_of_metric(selection, metric));
    error_set(error, "%s", reason);
    free(reason);
    return false;
}

void frame_tree_skip_shared(struct frame_tree *tree)
{
    if (!tree->profile->has_programs) {
        call_tree_skip_shared(tree->calls, CALL_TREE_ROOT);
        return;
    }
    struct call_children programs = call_tree_children(tree->calls, CALL_TREE_ROOT);
    for (uint32_t i = 0; i < programs.count; i++)
        call_tree_skip_shared(tree->calls, programs.first + i);
}

bool frame_tree_of_diff(struct frame_tree *tree, const struct selection *selection,
                        const struct view_request *request, struct error *error)
{
    frame_tree_free(tree);
    tree->comparison = comparison_create(selection, view_request_comparison(request), error);
    if (!tree->comparison)
        return false;
    if (request->fold_recursion)
        comparison_fold_recursion(tree->comparison);
    diff_tree_build(&tree->diff, tree->comparison);
    return !frame_tree_is_empty(tree) || error_set(error, "Neither side has any samples.");
}

bool frame_tree_is_empty(const struct frame_tree *tree)
{
    return (!tree->calls && !tree->diff.count) ||
           frame_tree_node(tree, FRAME_TREE_ROOT).total_ns <= 0;
}

static struct frame_node diff_node(const struct frame_tree *tree, uint32_t index)
{
    const struct diff_node *change = &tree->diff.items[index];
    struct frame_node node = {
        change->id,
        change->parent,
        change->depth,
        NO_ID,
        "all",
        "",
        .self_ns = change->self.base_ns + change->self.ns,
        .total_ns = change->total.base_ns + change->total.ns,
        .has_children = change->child_count,
        .change = change,
    };
    if (change->match != NO_ID) {
        const struct matched_function *function = &tree->comparison->functions.items[change->match];
        node.function = function->id[SIDE_NEW];
        node.name = function->name;
        node.object = function->object ? function->object : "";
    }
    return node;
}

struct frame_node frame_tree_node(const struct frame_tree *tree, uint32_t index)
{
    if (!tree->calls)
        return diff_node(tree, index);
    struct call_node call = call_tree_node(tree->calls, index);
    bool root = index == FRAME_TREE_ROOT;
    return (struct frame_node){
        call.id,
        call.parent,
        call.depth,
        .function =
            root || program_roots_is_program(tree->profile, call.function) ? NO_ID : call.function,
        .name = root ? "all" : function_name(tree->profile, call.function),
        .object = root ? "" : function_object_name(tree->profile, call.function),
        .self_ns = call.self.value,
        .total_ns = call.total.value,
        .inlined = !root && call.inlined,
        .has_children = call.has_children,
    };
}

struct call_children frame_tree_children(struct frame_tree *tree, uint32_t node)
{
    if (tree->calls)
        return call_tree_children(tree->calls, node);
    return (struct call_children){tree->diff.items[node].first_child,
                                  tree->diff.items[node].child_count};
}

uint32_t frame_tree_heaviest_child(struct frame_tree *tree, uint32_t node)
{
    struct call_children children = frame_tree_children(tree, node);
    uint32_t heaviest = children.count ? children.first : NO_ID;
    for (uint32_t child = children.first; child < children.first + children.count; child++)
        if (frame_tree_node(tree, child).total_ns > frame_tree_node(tree, heaviest).total_ns)
            heaviest = child;
    return heaviest;
}

uint32_t frame_tree_hottest_below(struct frame_tree *tree, uint32_t node)
{
    for (uint32_t child; (child = frame_tree_heaviest_child(tree, node)) != NO_ID; node = child) {
        struct frame_node here = frame_tree_node(tree, node);
        /* At the top of an inverted tree, a function's own time is all of it. */
        if (here.self_ns != here.total_ns && frame_tree_node(tree, child).total_ns < here.self_ns)
            break;
    }
    return node;
}

void frame_tree_path(const struct frame_tree *tree, uint32_t node, struct frame_path *path)
{
    array_resize(path, frame_tree_node(tree, node).depth);
    for (size_t i = path->count; i--; node = frame_tree_node(tree, node).parent)
        path->items[i] = frame_tree_node(tree, node).id;
}

uint32_t frame_tree_follow(struct frame_tree *tree, const struct frame_path *path)
{
    uint32_t node = FRAME_TREE_ROOT;
    array_each (id, path) {
        struct call_children children = frame_tree_children(tree, node);
        uint32_t child = children.first, end = children.first + children.count;
        while (child < end && frame_tree_node(tree, child).id != *id)
            child++;
        if (child == end)
            break;
        node = child;
    }
    return node;
}

struct search_step {
    uint32_t node;
    bool under_match;
};

struct frame_matches frame_tree_search(struct frame_tree *tree, const char *sought, uint32_t from,
                                       int direction)
{
    int64_t least_ns = frame_tree_node(tree, FRAME_TREE_ROOT).total_ns / 10000, total_ns = 0;
    uint32_t first = NO_ID, last = NO_ID, before = NO_ID, after = NO_ID;
    bool passed = false;
    ARRAY(struct search_step) pending = {0};
    array_push(&pending, (struct search_step){FRAME_TREE_ROOT});
    while (pending.count) {
        struct search_step step = pending.items[--pending.count];
        struct frame_node node = frame_tree_node(tree, step.node);
        bool matches = step.node != FRAME_TREE_ROOT && pen_find(node.name, sought);
        bool here = step.node == from;
        if (matches) {
            total_ns += step.under_match ? 0 : node.total_ns;
            first = first == NO_ID ? step.node : first;
            last = step.node;
            before = passed || here ? before : step.node;
            after = after == NO_ID && (passed || (here && !direction)) ? step.node : after;
        }
        passed |= here;
        struct call_children children = frame_tree_children(tree, step.node);
        for (uint32_t child = children.first + children.count; child-- > children.first;)
            if (frame_tree_node(tree, child).total_ns > least_ns)
                array_push(&pending, (struct search_step){child, matches || step.under_match});
    }
    array_free(&pending);
    if (direction < 0)
        return (struct frame_matches){before == NO_ID ? last : before, total_ns};
    return (struct frame_matches){after == NO_ID ? first : after, total_ns};
}
