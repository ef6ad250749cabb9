#include "analysis/comparison.h"

#include <math.h>
#include <string.h>

#include "analysis/recursion.h"
#include "analysis/statistics.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/id_map.h"

enum { SAMPLES_TO_BE_TESTED = 5, RUST_HASH_DIGITS = 16 };

/* The length of a name without what compilers add to it, which changes from build to build. */
static size_t stable_length(const char *name)
{
    static const char *const marks[] = {" [clone .",  ".constprop.", ".isra.",  ".part.",
                                        ".lto_priv.", ".llvm.",      ".__uniq."};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(marks) && name[0] != '['; i++) {
        const char *mark = strstr(name, marks[i]);
        if (mark && mark > name)
            length = MIN(length, (size_t)(mark - name));
    }
    size_t cold = strlen(".cold"), hash = strlen("::h") + RUST_HASH_DIGITS;
    if (length > cold && strncmp(name + length - cold, ".cold", cold) == 0)
        length -= cold;
    if (length > hash && strncmp(name + length - hash, "::h", 3) == 0 &&
        strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") >= RUST_HASH_DIGITS)
        length -= hash;
    return length;
}

static const struct profile *profile_of(const struct comparison *comparison, enum side side)
{
    return comparison->sides[side].selection->profile;
}

static void add_stable_name(struct buffer *out, const struct profile_function *function)
{
    buffer_add(out, function->name, stable_length(function->name));
}

/* What one side has, for the other's functions to be matched against. */
struct inventory {
    struct string_pool objects, build_ids;
    struct string_pool scoped_names;
    struct id_map shape_counts; /* of the functions that go by their address */
    struct buffer text;
};

static const char *scoped_name(struct buffer *text, const struct profile_function *function)
{
    text->count = 0;
    add_stable_name(text, function);
    buffer_format(text, "\n%s", file_base_name(function->scope));
    return buffer_text(text);
}

static struct inventory inventory_of(const struct profile *profile)
{
    struct inventory inventory = {0};
    array_each (object, &profile->objects) {
        string_pool_add(&inventory.objects, object->name);
        if (object->record.build_id && object->record.build_id[0])
            string_pool_add(&inventory.build_ids, object->record.build_id);
    }
    array_each (function, &profile->functions) {
        if (function->scope)
            string_pool_add(&inventory.scoped_names, scoped_name(&inventory.text, function));
        uint32_t count = id_map_get(&inventory.shape_counts, function->shape);
        if (function->shape)
            id_map_put(&inventory.shape_counts, function->shape, count == NO_ID ? 1 : count + 1);
    }
    return inventory;
}

static void inventory_free(struct inventory *inventory)
{
    string_pool_free(&inventory->objects);
    string_pool_free(&inventory->build_ids);
    string_pool_free(&inventory->scoped_names);
    id_map_free(&inventory->shape_counts);
    buffer_free(&inventory->text);
}

static bool shares_build(const struct profile_object *object, const struct inventory *other)
{
    return string_pool_find(&other->build_ids, object->record.build_id) != NO_ID;
}

/* A binary, a source file or a list of parameters tells functions apart only if the other side has
 * it too. Otherwise it is taken to have been renamed. A rebuild moves functions that have no
 * symbol, so these go by their shape where one on each side has it, and otherwise by their address.
 */
static void add_key(struct buffer *key, const struct profile *profile, uint32_t id,
                    const struct inventory *own, struct inventory *other)
{
    const struct profile_function *function = &profile->functions.items[id];
    const char *object = profile->objects.items[function->object].name;
    bool shares_object = string_pool_find(&other->objects, object) != NO_ID;
    const char *scoped = function->scope ? scoped_name(&other->text, function) : NULL;
    buffer_format(key, "%s\n", shares_object ? object : "");
    if (id_map_get(&own->shape_counts, function->shape) == 1 &&
        id_map_get(&other->shape_counts, function->shape) == 1 &&
        !shares_build(&profile->objects.items[function->object], other))
        buffer_format(key, "\n%x", function->shape);
    else if (function->shape)
        buffer_add_text(key, shares_object ? function->name : strrchr(function->name, '+'));
    else if (scoped && string_pool_find(&other->scoped_names, scoped) != NO_ID)
        buffer_add_text(key, scoped);
    else if (shares_object || strncmp(function->name, "[unknown in ", strlen("[unknown in ")) != 0)
        add_stable_name(key, function);
}

static void match_side(struct comparison *comparison, enum side side, struct string_pool *keys)
{
    const struct profile *profile = profile_of(comparison, side);
    struct inventory own = inventory_of(profile);
    struct inventory other = inventory_of(profile_of(comparison, SIDE_COUNT - 1 - side));
    uint32_t *matches = memory_zeroed(profile->functions.count + 1, sizeof *matches);
    struct buffer key = {0};
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        key.count = 0;
        add_key(&key, profile, id, &own, &other);
        matches[id] = string_pool_add(keys, buffer_text(&key));
        if (matches[id] == comparison->functions.count) {
            const char *name = function_name(profile, id);
            char *stable = memory_substring(name, stable_length(name));
            array_push(&comparison->functions,
                       (struct matched_function){string_pool_keep(&comparison->names, stable),
                                                 function_object_name(profile, id),
                                                 {NO_ID, NO_ID}});
            free(stable);
        }
        uint32_t *known = &comparison->functions.items[matches[id]].id[side];
        *known = MIN(*known, id);
    }
    comparison->sides[side].matches = matches;
    buffer_free(&key);
    inventory_free(&own);
    inventory_free(&other);
}

static void match_functions(struct comparison *comparison)
{
    const struct profile *profile = profile_of(comparison, SIDE_NEW);
    struct string_pool keys = {0};
    string_pool_add(&keys, "");
    array_push(
        &comparison->functions,
        (struct matched_function){function_name(profile, FUNCTION_UNPLACED), "", {NO_ID, NO_ID}});
    match_side(comparison, SIDE_NEW, &keys);
    match_side(comparison, SIDE_BASE, &keys);
    string_pool_free(&keys);
}

double comparison_seconds(const struct selection *selection)
{
    struct interval_set times = {0};
    selection_times(selection, &times);
    double ns = 0;
    array_each (interval, &times)
        ns += (double)(interval->stop_ns - interval->start_ns);
    interval_set_free(&times);
    return selection->profile->traits & STREAM_TIMELESS ? 0 : ns / NS_PER_SECOND;
}

static bool find_divisors(struct comparison *comparison, enum comparison_per per,
                          struct error *error)
{
    struct comparison_side *sides = comparison->sides;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        sides[side].divisor = per == PER_TOTAL ? 1
                              : per == PER_SECOND
                                  ? comparison_seconds(sides[side].selection)
                                  : (double)selection_interval_count(sides[side].selection);
    comparison->per = per == PER_DEFAULT ? PER_INTERVAL : per;
    if (sides[SIDE_BASE].divisor > 0 && sides[SIDE_NEW].divisor > 0)
        return true;
    if (per == PER_DEFAULT)
        return find_divisors(comparison, PER_TOTAL, error);
    const char *which = sides[SIDE_BASE].divisor > 0 ? "the filter" : "the base";
    if (per == PER_SECOND)
        return error_set(error, "cannot compare per second: %s covers no time; try --per total",
                         which);
    return error_set(error,
                     "cannot compare per interval: %s selects no interval; name a label or timer "
                     "in it, or try --per second",
                     which);
}

/* Whether no base is named, and the profile holds one of its own. */
static bool has_own_base(const struct profile *profile, struct comparison_request request)
{
    enum metric metric;
    return !request.base && !request.base_profile && request.metric == METRIC_CPU &&
           profile_find_metric(profile, METRIC_NAME_BEFORE, &metric, &(struct error){0});
}

static struct selection *select_base(const struct selection *selection,
                                     struct comparison_request request, struct error *error)
{
    if (!request.base && !request.base_profile && !has_own_base(selection->profile, request)) {
        error_malformed(error, "diff needs something to compare with: give --base FILTER or "
                               "--base-experiment EXP");
        return NULL;
    }
    const struct profile *profile =
        request.base_profile ? request.base_profile : selection->profile;
    struct selection *base =
        selection_create(profile, request.base ? request.base : selection->filter, error);
    if (!base && request.base_profile)
        error_context(error, "in the base experiment %s", profile->path);
    else if (!base)
        error_context(error, "--base");
    return base;
}

static bool check_waits(const struct comparison *comparison, enum metric metric,
                        struct error *error)
{
    const struct profile *base = profile_of(comparison, SIDE_BASE);
    const struct profile *new = profile_of(comparison, SIDE_NEW);
    if (metric != METRIC_WALL || !((base->traits ^ new->traits) & STREAM_STATES))
        return true;
    return error_set(error,
                     "cannot compare wall time: %s has no record of waiting; use --metric cpu",
                     (base->traits & STREAM_STATES ? new : base)->path);
}

static bool weigh_sides(struct comparison *comparison, struct comparison_request request,
                        struct error *error)
{
    const struct profile *profile = profile_of(comparison, SIDE_NEW);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const char *name = side == SIDE_BASE && has_own_base(profile, request)
                               ? METRIC_NAME_BEFORE
                               : profile->metrics.items[request.metric].record.name;
        enum metric metric;
        if (!profile_find_metric(profile_of(comparison, side), name, &metric, error))
            return false;
        comparison->sides[side].weights =
            stack_weights_of(comparison->sides[side].selection, metric);
    }
    return true;
}

struct comparison *comparison_create(const struct selection *selection,
                                     struct comparison_request request, struct error *error)
{
    struct comparison *comparison = memory_zeroed(1, sizeof *comparison);
    comparison->base = select_base(selection, request, error);
    comparison->sides[SIDE_BASE].selection = comparison->base;
    comparison->sides[SIDE_NEW].selection = selection;
    if (!comparison->base || !check_waits(comparison, request.metric, error) ||
        !find_divisors(comparison, request.per, error) ||
        !weigh_sides(comparison, request, error)) {
        comparison_destroy(comparison);
        return NULL;
    }
    match_functions(comparison);
    return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
    if (!comparison)
        return;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        stack_weights_free(&comparison->sides[side].weights);
        free(comparison->sides[side].matches);
    }
    if (comparison->base)
        selection_destroy(comparison->base);
    array_free(&comparison->functions);
    string_pool_free(&comparison->names);
    free(comparison);
}

const char *comparison_per_name(const struct comparison *comparison)
{
    return comparison->per == PER_TOTAL    ? "total"
           : comparison->per == PER_SECOND ? "second"
                                           : "interval";
}

/* What one sample of that weight stands for. Only CPU time has a fixed period. */
static double period_of(const struct comparison *comparison, enum side side, struct weight weight)
{
    const struct stack_weights *all = &comparison->sides[side].weights;
    if (all->metric < METRIC_BUILTIN_COUNT)
        return (double)MAX(all->profile->period_ns, 1);
    struct weight known = weight.count ? weight : all->sum;
    return fmax(1, (double)known.value / fmax(1, (double)known.count));
}

/* Time without samples (in the kernel, or waiting) is given the error it would have with them. */
static double samples_of(const struct comparison *comparison, enum side side, struct weight weight)
{
    return fmax(0, (double)weight.value) / period_of(comparison, side, weight);
}

struct change comparison_change(const struct comparison *comparison,
                                const struct weight weights[SIDE_COUNT])
{
    double counts[SIDE_COUNT], exposures[SIDE_COUNT], variance = 0;
    int64_t ns[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        double divisor = comparison->sides[side].divisor;
        counts[side] = samples_of(comparison, side, weights[side]);
        exposures[side] = divisor / period_of(comparison, side, weights[side]);
        ns[side] = statistics_round(fmax(0, (double)weights[side].value) / divisor);
        /* Where nothing was sampled, one sample might still have been. */
        variance += fmax(1, counts[side]) / (exposures[side] * exposures[side]);
    }
    return (struct change){
        .base_ns = ns[SIDE_BASE],
        .ns = ns[SIDE_NEW],
        .delta_ns = ns[SIDE_NEW] - ns[SIDE_BASE],
        .error_ns = statistics_round(statistics_t95(INFINITY) * sqrt(variance)),
        .score = statistics_rate_score(counts[SIDE_NEW], exposures[SIDE_NEW], counts[SIDE_BASE],
                                       exposures[SIDE_BASE]),
    };
}

bool comparison_is_testable(const struct comparison *comparison,
                            const struct weight weights[SIDE_COUNT])
{
    return samples_of(comparison, SIDE_BASE, weights[SIDE_BASE]) +
               samples_of(comparison, SIDE_NEW, weights[SIDE_NEW]) >=
           SAMPLES_TO_BE_TESTED;
}

bool change_is_significant(struct change change, double critical_score)
{
    return fabs(change.score) > critical_score && llabs(change.delta_ns) > change.error_ns;
}

void comparison_fold_recursion(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        recursion_fold_weights(&comparison->sides[side].weights);
}
