#include "unit/testing.h"

#include "analysis/diff_tree.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "tools/synthetic_profile.h"
#include "views/view.h"

static void describe(struct buffer *out, const struct comparison *comparison,
                     const struct diff_tree *tree, uint32_t id)
{
    const struct diff_node *node = &tree->items[id];
    buffer_format(out, "%*s%s %d>%d%s\n", (int)node->depth, "",
                  id == DIFF_TREE_ROOT ? "all" : comparison->functions.items[node->match].name,
                  (int)(node->total.base_ns / NS_PER_MS), (int)(node->total.ns / NS_PER_MS),
                  node->total_significant ? "!" : "");
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count;
         child++) {
        assert_int_equal(tree->items[child].parent, id);
        describe(out, comparison, tree, child);
    }
}

static void assert_tree(const struct profile *profile, const char *filter,
                        const struct view_request *request, const char *expected)
{
    struct error error = {0};
    struct selection *selection = selection_create(profile, filter, &error);
    struct comparison *comparison =
        comparison_create(selection, view_request_comparison(request), &error);
    assert_non_null(comparison);
    struct diff_tree tree = {0};
    diff_tree_build(&tree, comparison);
    struct buffer text = {0};
    describe(&text, comparison, &tree, DIFF_TREE_ROOT);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    array_free(&tree);
    comparison_destroy(comparison);
    selection_destroy(selection);
}

TEST(merges_two_experiments_by_name_with_paths_that_came_and_went)
{
    struct profile *base = synthetic_profile_open("stream command=./old\n"
                                                  "run 100ms main;parse.isra.0\n"
                                                  "run 300ms main;lookup;scan");
    struct profile *new = synthetic_profile_open("stream command=./new\n"
                                                 "run 50ms main;lookup;hash\n"
                                                 "run 105ms main;parse");
    assert_tree(new, "", &(struct view_request){.base_profile = base},
                "all 400>155!\n"
                " main 400>155!\n"
                "  lookup 300>50!\n"
                "   hash 0>50!\n"
                "   scan 300>0!\n"
                "  parse 100>105\n");
    synthetic_profile_close(base);
    synthetic_profile_close(new);
}

TEST(scales_both_sides_to_one_interval_and_counts_waiting)
{
    struct profile *profile = synthetic_profile_open(
        "stream traits=states\n"
        "repeat 40\n open cold\n run 2ms main;parse\n block 9ms main;read\n close cold\n done\n"
        "repeat 10\n open warm\n run 2ms main;parse\n close warm\n done");
    assert_tree(profile, "warm", &(struct view_request){.base = "cold", .metric = METRIC_WALL},
                "all 11>2!\n"
                " main 11>2!\n"
                "  parse 2>2\n"
                "  read 9>0!\n");
    assert_tree(profile, "pid == 1", &(struct view_request){.base = "pid == 2"}, "all 0>0\n");
    synthetic_profile_close(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_two_experiments_by_name_with_paths_that_came_and_went),
        cmocka_unit_test(scales_both_sides_to_one_interval_and_counts_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
