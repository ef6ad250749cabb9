#include "views/code/heat.h"

#include <string.h>

#include "base/id_map.h"
#include "base/search.h"

/* One of the function's frames at a location. Inlined recursion makes several. */
struct visit {
    uint32_t site;
    uint32_t inlined_callee; /* the next frame inwards, or NO_ID for the innermost */
};

struct visit_list {
    uint32_t first, count;
};

struct callee_sums {
    struct id_map ids; /* by site and function */
    ARRAY(struct weight) weights;
};

struct heat_tally {
    const struct profile *profile;
    struct heat heat;
    ARRAY(struct visit) visits;
    struct visit_list *by_location;
    struct weight *below; /* by stack: its weight and that of all on top of it */
    uint32_t *outer;      /* by stack: the nearest one beneath that is in the function, or NO_ID */
    struct callee_sums next, called;
};

static uint32_t site_id(struct heat *heat, struct id_map *ids, uint64_t key, uint32_t location)
{
    uint32_t id = id_map_get(ids, key);
    if (id == NO_ID) {
        id = (uint32_t)heat->sites.count;
        id_map_put(ids, key, id);
        array_push(&heat->sites,
                   (struct heat_site){
                       .key = key, .location = location, .next = {NO_ID}, .called = {NO_ID}});
    }
    return id;
}

static bool is_region_of(const struct profile *profile, uint32_t id, uint32_t function_id)
{
    const struct profile_function *region = &profile->functions.items[id],
                                  *function = &profile->functions.items[function_id];
    const char *mark = region->is_region ? strstr(region->name, OPENMP_REGION_MARK) : NULL;
    return mark && region->file == function->file && region->line >= function->line &&
           (size_t)(mark - region->name) == strlen(function->name) &&
           strncmp(region->name, function->name, strlen(function->name)) == 0;
}

static void find_visits(struct heat_tally *tally, uint32_t function, bool with_regions,
                        heat_key *key_of)
{
    const struct profile *profile = tally->profile;
    struct id_map site_ids = {0};
    tally->by_location = memory_zeroed(profile->locations.count, sizeof *tally->by_location);
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        const struct profile_location *location = &profile->locations.items[id];
        uint32_t first = (uint32_t)tally->visits.count;
        for (uint32_t i = 0; i < location->frame_count; i++) {
            const struct profile_frame *frame = &profile->frames.items[location->first_frame + i];
            if (frame->function == function ||
                (with_regions && is_region_of(profile, frame->function, function)))
                array_push(&tally->visits,
                           (struct visit){
                               site_id(&tally->heat, &site_ids, key_of(location, frame), id),
                               i ? frame[-1].function : NO_ID,
                           });
        }
        tally->by_location[id] = (struct visit_list){first, (uint32_t)tally->visits.count - first};
    }
    id_map_free(&site_ids);
}

static struct visit_list visits_of(const struct heat_tally *tally, uint32_t stack)
{
    return stack == STACK_EMPTY ? (struct visit_list){0}
                                : tally->by_location[tally->profile->stacks.items[stack].location];
}

static bool visits_site(const struct heat_tally *tally, struct visit_list list, uint32_t site)
{
    for (uint32_t i = 0; i < list.count; i++)
        if (tally->visits.items[list.first + i].site == site)
            return true;
    return false;
}

static bool is_counted_further_out(const struct heat_tally *tally, uint32_t stack, uint32_t site)
{
    while ((stack = tally->outer[stack]) != NO_ID)
        if (visits_site(tally, visits_of(tally, stack), site))
            return true;
    return false;
}

static void credit(struct callee_sums *sums, uint32_t site, uint32_t callee, struct weight weight,
                   struct heat_callee *leader)
{
    uint32_t id = id_map_get(&sums->ids, id_map_key(site, callee));
    if (id == NO_ID) {
        id = (uint32_t)sums->weights.count;
        id_map_put(&sums->ids, id_map_key(site, callee), id);
        array_push(&sums->weights, (struct weight){0});
    }
    weight_add(&sums->weights.items[id], weight);
    if (sums->weights.items[id].value > leader->ns)
        *leader = (struct heat_callee){callee, sums->weights.items[id].value};
}

static void free_sums(struct callee_sums *sums)
{
    id_map_free(&sums->ids);
    array_free(&sums->weights);
}

static void count_own_visits(struct heat_tally *tally, uint32_t stack, struct weight self)
{
    struct visit_list list = visits_of(tally, stack);
    if (list.count && tally->outer[stack] == NO_ID)
        weight_add(&tally->heat.total, tally->below[stack]);
    for (uint32_t i = 0; i < list.count; i++) {
        struct visit visit = tally->visits.items[list.first + i];
        struct heat_site *site = &tally->heat.sites.items[visit.site];
        if (i == 0)
            weight_add(visit.inlined_callee == NO_ID ? &site->self : &site->inlined, self);
        if (visit.inlined_callee == NO_ID)
            weight_add(&tally->heat.self, self);
        else
            credit(&tally->next, visit.site, visit.inlined_callee, tally->below[stack],
                   &site->next);
        if (!visits_site(tally, (struct visit_list){list.first, i}, visit.site) &&
            !is_counted_further_out(tally, stack, visit.site))
            weight_add(&site->total, tally->below[stack]);
    }
}

static void count_stack(struct heat_tally *tally, uint32_t stack, struct weight self)
{
    const struct profile *profile = tally->profile;
    uint32_t parent = profile->stacks.items[stack].parent;
    struct visit_list caller = visits_of(tally, parent);
    tally->outer[stack] = caller.count ? parent : tally->outer[parent];
    if (weight_is_zero(tally->below[stack]))
        return;
    count_own_visits(tally, stack, self);
    if (!caller.count)
        return;
    uint32_t callee = profile_physical_function(profile, profile->stacks.items[stack].location);
    struct visit visit = tally->visits.items[caller.first];
    struct heat_site *site = &tally->heat.sites.items[visit.site];
    credit(&tally->called, visit.site, callee, tally->below[stack], &site->called);
    if (visit.inlined_callee == NO_ID)
        credit(&tally->next, visit.site, callee, tally->below[stack], &site->next);
}

static int compare_sites(const void *left, const void *right)
{
    const struct heat_site *a = left, *b = right;
    return COMPARE(a->key, b->key);
}

struct heat heat_of_function(const struct selection *selection, enum metric metric,
                             uint32_t function, bool with_regions, heat_key *key_of)
{
    struct stack_weights weights = stack_weights_of(selection, metric);
    struct heat_tally tally = {
        .profile = selection->profile,
        .heat.metric = metric,
        .below = fold_totals(&weights),
        .outer = memory_zeroed(weights.count, sizeof *tally.outer),
    };
    find_visits(&tally, function, with_regions, key_of);
    tally.outer[STACK_EMPTY] = NO_ID;
    for (uint32_t stack = 1; tally.heat.sites.count && stack < weights.count; stack++)
        count_stack(&tally, stack, weights.items[stack]);
    array_sort(&tally.heat.sites, compare_sites);

    stack_weights_free(&weights);
    array_free(&tally.visits);
    free_sums(&tally.next);
    free_sums(&tally.called);
    free(tally.by_location);
    free(tally.below);
    free(tally.outer);
    return tally.heat;
}

void heat_free(struct heat *heat)
{
    array_free(&heat->sites);
}

size_t heat_site_from(const struct heat *heat, uint64_t key)
{
    return search_first(i, heat->sites.count, heat->sites.items[i].key >= key);
}
