/* What changed between two selections or two experiments, function by function. */
#include <math.h>
#include <string.h>

#include "analysis/comparison.h"
#include "analysis/metric_text.h"
#include "analysis/statistics.h"
#include "base/id_map.h"
#include "base/quantity.h"
#include "views/view.h"

enum { MOST_NAMED = 3 };
/* Totals of sides that differ in length by more than this mostly show that. */
static const double like_length_factor = 1.2;

/* clang-format off */
enum {
    DELTA_NS, ERROR_NS, BAR, BASE_NS, NS, NAME, NOISE, TOTAL_DELTA_NS, OBJECT, SIGNIFICANT,
    BASE_TOTAL_NS, TOTAL_NS, TOTAL_ERROR_NS,
};
/* clang-format on */
static const struct column columns[] = {
    [DELTA_NS] = {"delta_ns", "change", COLUMN_CHANGE},
    [ERROR_NS] = {"error_ns", "95%", COLUMN_ERROR},
    [BAR] = {NULL, "", COLUMN_BAR, COLUMN_FOR_PEOPLE | COLUMN_OPTIONAL},
    [BASE_NS] = {"base_ns", "base", COLUMN_DURATION},
    [NS] = {"ns", "now", COLUMN_DURATION},
    [NAME] = {"name", "function", COLUMN_FUNCTION},
    [NOISE] = {NULL, "", COLUMN_TEXT, COLUMN_FOR_PEOPLE},
    [TOTAL_DELTA_NS] = {"total_delta_ns", "with callees", COLUMN_CHANGE, COLUMN_OPTIONAL},
    [OBJECT] = {"object", "object", COLUMN_TEXT, COLUMN_OPTIONAL},
    [SIGNIFICANT] = {"significant", "significant", COLUMN_FLAG, COLUMN_FOR_MACHINES},
    [BASE_TOTAL_NS] = {"base_total_ns", "base total", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [TOTAL_NS] = {"total_ns", "total", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [TOTAL_ERROR_NS] = {"total_error_ns", "total 95%", COLUMN_ERROR, COLUMN_FOR_MACHINES},
};

struct difference {
    const struct matched_function *function;
    struct weight self[SIDE_COUNT], total[SIDE_COUNT];
    struct change self_change, total_change;
    bool significant;
};

struct differences {
    ARRAY_OF(struct difference);
};

static void fold_side(const struct comparison *comparison, enum side side,
                      struct differences *differences)
{
    const struct comparison_side *source = &comparison->sides[side];
    struct function_weight *functions = fold_functions(&source->weights);
    for (size_t i = 0; i < source->weights.profile->functions.count; i++) {
        struct difference *difference = &differences->items[source->matches[i]];
        struct weight *total = &difference->total[side];
        weight_add(&difference->self[side], functions[i].self);
        weight_add(total, functions[i].total);
        /* The clones that a compiler makes of one function may call each other. */
        total->value = MIN(total->value, source->weights.sum.value);
    }
    struct difference *unplaced = &differences->items[MATCH_UNPLACED];
    unplaced->self[side] = unplaced->total[side] = source->weights.items[STACK_EMPTY];
    free(functions);
}

static int compare_differences(const void *left, const void *right)
{
    const struct difference *a = left, *b = right;
    const int64_t keys[][2] = {
        {a->significant, b->significant},
        {llabs(a->self_change.delta_ns), llabs(b->self_change.delta_ns)},
        {llabs(a->total_change.delta_ns), llabs(b->total_change.delta_ns)},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return COMPARE(keys[i][1], keys[i][0]);
    int order = strcmp(a->function->name, b->function->name);
    return order ? order : COMPARE(a->function, b->function);
}

static struct differences find_differences(const struct comparison *comparison)
{
    struct differences differences = {0};
    array_resize(&differences, comparison->functions.count);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        fold_side(comparison, side, &differences);

    size_t count = 0, comparisons = 0;
    for (size_t i = 0; i < differences.count; i++) {
        struct difference difference = differences.items[i];
        if (weight_is_zero(difference.total[SIDE_BASE]) &&
            weight_is_zero(difference.total[SIDE_NEW]))
            continue;
        difference.function = &comparison->functions.items[i];
        difference.self_change = comparison_change(comparison, difference.self);
        difference.total_change = comparison_change(comparison, difference.total);
        comparisons += comparison_is_testable(comparison, difference.self);
        differences.items[count++] = difference;
    }
    differences.count = count;
    double critical_score = statistics_critical_score(comparisons);
    array_each (difference, &differences)
        difference->significant = change_is_significant(difference->self_change, critical_score);
    array_sort(&differences, compare_differences);
    return differences;
}

static void add_row(struct table *table, const struct difference *difference, int64_t largest_ns)
{
    const struct matched_function *function = difference->function;
    const struct change *self = &difference->self_change, *total = &difference->total_change;
    bool is_new = function->id[SIDE_NEW] != NO_ID;
    struct row *row = table_add_row(table, id_map_key(is_new, function->id[is_new]));
    row->function = function->id[SIDE_NEW];
    row->flags = difference->significant ? 0 : ROW_FAINT;

    struct cell *cells = row->cells;
    cells[DELTA_NS] = cell_integer(self->delta_ns);
    cells[ERROR_NS] = cell_integer(self->error_ns);
    cells[BAR] = cell_share(self->delta_ns, largest_ns);
    cells[BASE_NS] = cell_integer(self->base_ns);
    cells[NS] = cell_integer(self->ns);
    cells[NAME] = cell_text(table_keep_text(table, function->name));
    cells[NOISE] = cell_text(difference->significant || !self->delta_ns ? NULL : "noise");
    cells[OBJECT] = cell_text(table_keep_text(table, function->object));
    cells[SIGNIFICANT] = cell_flag(difference->significant);
    cells[TOTAL_DELTA_NS] = cell_integer(total->delta_ns);
    cells[BASE_TOTAL_NS] = cell_integer(total->base_ns);
    cells[TOTAL_NS] = cell_integer(total->ns);
    cells[TOTAL_ERROR_NS] = cell_integer(total->error_ns);
}

static struct quantity_text amount_text(const struct comparison *comparison, int64_t value)
{
    const struct stack_weights *weights = &comparison->sides[SIDE_NEW].weights;
    return metric_value_text(weights->profile, weights->metric, value);
}

static void add_findings(struct buffer *out, const struct comparison *comparison,
                         const struct differences *differences)
{
    size_t count = 0;
    for (; count < MIN(differences->count, MOST_NAMED) && differences->items[count].significant;
         count++) {
        const struct difference *difference = &differences->items[count];
        int64_t delta_ns = difference->self_change.delta_ns;
        buffer_format(out, "%s%s %s in ", count ? ", " : ": ",
                      amount_text(comparison, llabs(delta_ns)).text,
                      delta_ns > 0 ? "more" : "less");
        function_add_bare_name(out, difference->function->name);
    }
    buffer_add_text(out, count ? "." : "; no function changed by more than noise.");
}

static const char *write_headline(struct table *table, const struct comparison *comparison,
                                  enum metric metric, struct change whole,
                                  const struct differences *differences)
{
    struct buffer out = {0};
    buffer_format(&out, "%s %s %s",
                  metric == METRIC_WALL
                      ? "Wall time"
                      : metric_title(comparison->sides[SIDE_NEW].weights.profile, metric),
                  comparison->per == PER_TOTAL ? "in" : "per", comparison_per_name(comparison));
    buffer_format(&out, " went from %s to %s", amount_text(comparison, whole.base_ns).text,
                  amount_text(comparison, whole.ns).text);
    if (whole.base_ns)
        buffer_format(&out, " (%+.1f%%)", 100 * (double)whole.delta_ns / (double)whole.base_ns);
    add_findings(&out, comparison, differences);
    const char *headline = table_keep_text(table, buffer_text(&out));
    buffer_free(&out);
    return headline;
}

static const char *describe_side(struct table *table, const struct comparison *comparison,
                                 enum side side)
{
    const struct selection *selection = comparison->sides[side].selection;
    double divisor = comparison->sides[side].divisor;
    const char *extent = "";
    if (comparison->per == PER_INTERVAL)
        extent = table_format(table, " in %s interval%s", quantity_count((int64_t)divisor).text,
                              divisor == 1 ? "" : "s");
    else if (comparison->per == PER_SECOND)
        extent =
            table_format(table, " in %s", quantity_duration(statistics_round(divisor * 1e9)).text);
    return table_format(table, "%s%s%s (%s samples%s)", selection->profile->path,
                        *selection->filter ? ", " : "", selection->filter,
                        quantity_count((int64_t)comparison->sides[side].weights.sum.count).text,
                        extent);
}

static void add_facts(struct table *table, const struct comparison *comparison, struct change whole)
{
    const struct comparison_side *base = &comparison->sides[SIDE_BASE];
    const struct table_fact facts[] = {
        {{NULL, "base", COLUMN_TEXT, COLUMN_FOR_PEOPLE},
         cell_text(describe_side(table, comparison, SIDE_BASE))},
        {{NULL, "now", COLUMN_TEXT, COLUMN_FOR_PEOPLE},
         cell_text(describe_side(table, comparison, SIDE_NEW))},
        {{"per", NULL, COLUMN_TEXT}, cell_text(comparison_per_name(comparison))},
        {{"base_divisor", NULL, COLUMN_NUMBER}, cell_real(base->divisor)},
        {{"divisor", NULL, COLUMN_NUMBER}, cell_real(comparison->sides[SIDE_NEW].divisor)},
        {{"base_samples", NULL, COLUMN_COUNT}, cell_count(base->weights.sum.count)},
        {{"base_ns", NULL, COLUMN_DURATION}, cell_integer(whole.base_ns)},
        {{"ns", NULL, COLUMN_DURATION}, cell_integer(whole.ns)},
        {{"delta_ns", NULL, COLUMN_CHANGE}, cell_integer(whole.delta_ns)},
        {{"error_ns", NULL, COLUMN_ERROR}, cell_integer(whole.error_ns)},
    };
    table_add_facts(table, facts, COUNT_OF(facts));
}

static void add_notes(struct table *table, const struct comparison *comparison)
{
    const struct selection *base = comparison->base, *new = comparison->sides[SIDE_NEW].selection;
    table_add_note(table, "The errors cover sampling, not variation between runs.");
    bool base_has_samples = comparison->sides[SIDE_BASE].weights.sum.count;
    if (!base_has_samples || !comparison->sides[SIDE_NEW].weights.sum.count)
        table_add_note(table,
                       "not enough data: %s holds no samples. Widen it, or record for longer.",
                       base_has_samples ? "the filter" : "the base");
    double seconds[] = {comparison_seconds(base), comparison_seconds(new)};
    if (comparison->per == PER_TOTAL &&
        base->profile == new->profile &&fmax(seconds[0], seconds[1]) >
                             like_length_factor *fmin(seconds[0], seconds[1]))
        table_add_note(table, "The two sides differ in length; --per second allows for that.");
    if (base->profile != new->profile && !base->profile->complete)
        table_add_note(table, "The base experiment is incomplete.");
    if (base->profile != new->profile && base->profile->counters[COUNTER_LOST_SAMPLES])
        table_add_note(table, "The base experiment lost %s samples.",
                       quantity_count((int64_t)base->profile->counters[COUNTER_LOST_SAMPLES]).text);
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    struct comparison *comparison =
        comparison_create(selection, view_request_comparison(request), error);
    if (!comparison)
        return false;
    struct differences differences = find_differences(comparison);
    struct change whole =
        comparison_change(comparison, (struct weight[]){comparison->sides[SIDE_BASE].weights.sum,
                                                        comparison->sides[SIDE_NEW].weights.sum});
    table_set_columns(table, columns, COUNT_OF(columns));
    table->headline = write_headline(table, comparison, request->metric, whole, &differences);
    add_facts(table, comparison, whole);
    add_notes(table, comparison);

    int64_t largest_ns = 0;
    array_each (difference, &differences)
        largest_ns = MAX(largest_ns, llabs(difference->self_change.delta_ns));
    array_each (difference, &differences)
        add_row(table, difference, largest_ns);
    array_free(&differences);
    comparison_destroy(comparison);
    return true;
}

const struct view diff_view = {
    .name = "diff",
    .summary = "What changed between two selections or two experiments",
    .options = VIEW_BASE | VIEW_PER | VIEW_METRIC,
    .needs = NEEDS_SYMBOLS | NEEDS_ALL_SEGMENTS,
    .build = build,
};
