#include "views/main_callers.h"

#include "analysis/saturating.h"
#include "analysis/wait_site.h"
#include "views/weight_columns.h"

enum { MOST_CALLERS = 3 };
/* Of all the time, for a row to have its callers named; and of the row's, for one to be named. The
 * first need only be notable beside the time that has no known caller. */
static const double large_share = 0.05, notable_share = 0.1;

/* By stack, the function that its time is put down to, or NO_ID, for the caller to free. A wait has
 * the same one as in the waits view. */
static uint32_t *find_callers(const struct stack_weights *weights)
{
    const struct profile *profile = weights->profile;
    struct own_call *calls = call_site_own_calls(profile, weights->count);
    uint32_t *callers = memory_zeroed(weights->count, sizeof *callers);
    for (uint32_t id = 0; id < weights->count; id++)
        callers[id] = profile->stack_marks.items[id] & MARK_MPI ? calls[id].call : calls[id].named;
    free(calls);
    if (weights->metric != METRIC_WALL)
        return callers;
    struct wait_sites sites = wait_sites_find(profile);
    for (uint32_t id = 0; id < weights->count; id++)
        if (sites.of_stack[id] != WAIT_SITE_UNPLACED)
            callers[id] = sites.items[sites.of_stack[id]].under;
    wait_sites_free(&sites);
    return callers;
}

static const char *list_callers(struct table *table, const struct stack_weights *weights,
                                const uint32_t *callers, uint32_t function)
{
    const struct profile *profile = weights->profile;
    int64_t *by_caller = memory_zeroed(profile->functions.count, sizeof *by_caller);
    int64_t sum = 0, unknown = 0;
    for (uint32_t id = ROOT_COUNT; id < weights->count; id++) {
        int64_t value = weights->items[id].value;
        if (value <= 0 || profile_stack_leaf(profile, id)->function != function)
            continue;
        saturating_add(&sum, value);
        bool is_known = callers[id] != NO_ID && callers[id] != function;
        saturating_add(is_known ? &by_caller[callers[id]] : &unknown, value);
    }
    struct buffer text = {0};
    int64_t rest = sum;
    for (size_t count = 0; count < MOST_CALLERS; count++) {
        uint32_t most = 0;
        for (uint32_t id = 1; id < profile->functions.count; id++)
            most = by_caller[id] > by_caller[most] ? id : most;
        if (!by_caller[most] ||
            (double)by_caller[most] < notable_share * (double)(count ? sum : unknown))
            break;
        buffer_add_text(&text, count ? ", " : "in ");
        call_site_add_name(&text, profile, most);
        rest -= MIN(rest, by_caller[most]);
        by_caller[most] = 0;
    }
    const char *list = NULL;
    if (text.count)
        list = table_format(table, "%s%s", buffer_text(&text),
                            (double)rest < notable_share * (double)sum ? "" : " and others");
    buffer_free(&text);
    free(by_caller);
    return list;
}

void main_callers_remark(struct table *table, const struct stack_weights *weights)
{
    const struct profile *profile = weights->profile;
    uint32_t *callers = NULL;
    array_each (row, &table->rows) {
        if (row->function >= profile->functions.count || row->line)
            continue;
        if (row->function == profile_stack_leaf(profile, STACK_KERNEL)->function) {
            row->remark = "with no known caller";
        } else if (row->cells[WEIGHT_SELF_SHARE].real >= large_share &&
                   call_site_is_system(profile, row->function)) {
            callers = callers ? callers : find_callers(weights);
            row->remark = list_callers(table, weights, callers, row->function);
        }
    }
    free(callers);
}
