/* The folds against a model that walks every stack, on random trees full of recursion and inlining.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/call_tree.h"
#include "profile/repeats.h"
#include "tools/seeded_random.h"

enum { FUNCTIONS = 5, LOCATIONS = 12, STACKS = 150, SEEDS = 25 };

struct model {
    struct profile profile;
    struct repeats repeats;
    struct stack_weights weights;
    struct function_list paths[STACKS];
};

static void model_make(struct model *model, unsigned seed)
{
    static const char *const names[FUNCTIONS] = {"a", "b", "c", "d", "e"};
    struct seeded_random random = {seed};
    *model = (struct model){0};
    struct profile *profile = &model->profile;
    profile->repeats = &model->repeats;
    for (size_t i = 0; i < FUNCTIONS; i++)
        array_push(&profile->functions, (struct profile_function){.name = names[i]});
    for (size_t i = 0; i < LOCATIONS; i++) {
        uint32_t count = 1 + seeded_random_below(&random, 3);
        array_push(&profile->locations,
                   (struct profile_location){.first_frame = (uint32_t)profile->frames.count,
                                             .frame_count = count});
        while (count--)
            array_push(&profile->frames,
                       (struct profile_frame){.function = seeded_random_below(&random, FUNCTIONS)});
    }
    struct weight *weights = memory_zeroed(STACKS, sizeof *weights);
    array_resize(&profile->stacks, 1);
    for (uint32_t id = 1; id < STACKS; id++) {
        array_push(&profile->stacks,
                   (struct profile_stack){seeded_random_below(&random, id),
                                          seeded_random_below(&random, LOCATIONS)});
        if (seeded_random_below(&random, 2))
            weights[id] = (struct weight){seeded_random_below(&random, 4),
                                          1 + seeded_random_below(&random, 1000)};
        fold_stack_path(profile, id, &model->paths[id]);
    }
    model->weights = stack_weights_from(profile, weights);
}

static void model_free(struct model *model)
{
    for (size_t id = 0; id < STACKS; id++)
        array_free(&model->paths[id]);
    stack_weights_free(&model->weights);
    array_free(&model->repeats);
    array_free(&model->profile.functions);
    array_free(&model->profile.locations);
    array_free(&model->profile.frames);
    array_free(&model->profile.stacks);
}

static void assert_weight(struct weight found, struct weight expected)
{
    assert_int_equal(found.count, expected.count);
    assert_int_equal(found.value, expected.value);
}

static void check_function(const struct model *model, uint32_t function,
                           struct function_weight found)
{
    struct function_weight expected = {0};
    bool *holding = fold_stacks_holding(&model->profile, function);
    for (size_t id = 1; id < STACKS; id++) {
        bool holds = false;
        array_each (step, &model->paths[id])
            holds |= *step == function;
        assert_int_equal(holding[id], holds);
        if (holds)
            weight_add(&expected.total, model->weights.items[id]);
        if (*array_last(&model->paths[id]) == function)
            weight_add(&expected.self, model->weights.items[id]);
    }
    assert_weight(found.self, expected.self);
    assert_weight(found.total, expected.total);
    free(holding);
}

static void check_functions(const struct model *model)
{
    struct function_weight *sums = fold_functions(&model->weights);
    for (uint32_t function = 0; function < FUNCTIONS; function++)
        check_function(model, function, sums[function]);
    free(sums);
}

static void a_stack_counts_once_for_each_function_on_it(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct model model;
        model_make(&model, seed);
        check_functions(&model);
        model_free(&model);
    }
}

static void it_still_does_as_stacks_arrive_and_frames_are_renamed(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct model model;
        model_make(&model, seed);
        for (size_t count = 1; count < STACKS; count += seed) {
            model.profile.stacks.count = count;
            repeats_of(&model.profile);
        }
        model.profile.stacks.count = STACKS;
        check_functions(&model);

        array_each (frame, &model.profile.frames)
            frame->function /= 2;
        model.profile.symbol_generation++;
        for (uint32_t id = 1; id < STACKS; id++)
            fold_stack_path(&model.profile, id, &model.paths[id]);
        check_functions(&model);
        model_free(&model);
    }
}

static bool passes_through(const struct function_list *path, const struct call_tree *tree,
                           uint32_t id, bool inverted)
{
    for (struct call_node node = call_tree_node(tree, id); node.depth;
         node = call_tree_node(tree, node.parent))
        if (node.depth > path->count ||
            path->items[inverted ? path->count - node.depth : node.depth - 1] != node.function)
            return false;
    return true;
}

static void check_node(const struct model *model, struct call_tree *tree, uint32_t id,
                       bool inverted)
{
    struct call_node node = call_tree_node(tree, id);
    struct weight total = {0}, ending = {0};
    for (size_t stack = 1; stack < STACKS; stack++) {
        if (!passes_through(&model->paths[stack], tree, id, inverted))
            continue;
        weight_add(&total, model->weights.items[stack]);
        if (model->paths[stack].count == node.depth)
            weight_add(&ending, model->weights.items[stack]);
    }
    assert_weight(node.total, total);
    assert_weight(node.self, !inverted ? ending : node.depth == 1 ? total : (struct weight){0});

    struct call_children children = call_tree_children(tree, id);
    assert_int_equal(node.has_children, children.count > 0);
    int64_t heaviest_ns = INT64_MAX;
    for (uint32_t child = children.first; child < children.first + children.count; child++) {
        struct weight weight = call_tree_node(tree, child).total;
        assert_in_range(weight.value, 1, heaviest_ns);
        heaviest_ns = weight.value;
        weight_add(&ending, weight);
        check_node(model, tree, child, inverted);
    }
    assert_weight(ending, total);
}

static void a_call_node_holds_the_stacks_that_pass_through_it(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct model model;
        model_make(&model, seed);
        for (int inverted = 0; inverted < 2; inverted++) {
            struct call_tree *tree = call_tree_create(&model.weights, inverted);
            check_node(&model, tree, CALL_TREE_ROOT, inverted);
            call_tree_destroy(tree);
        }
        model_free(&model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_counts_once_for_each_function_on_it),
        cmocka_unit_test(it_still_does_as_stacks_arrive_and_frames_are_renamed),
        cmocka_unit_test(a_call_node_holds_the_stacks_that_pass_through_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
