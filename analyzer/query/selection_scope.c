/* The part of selection.h that tells the loader which segments a filter needs. */
#include "query/evaluate.h"
#include "query/selection.h"

struct selection_scope {
    struct binding binding;
    bool known;
    struct interval_set times;
};

struct selection_scope *selection_scope_create(const char *text, struct error *error)
{
    struct filter *filter = filter_parse(text, error);
    if (!filter)
        return NULL;
    struct selection_scope *scope = memory_zeroed(1, sizeof *scope);
    scope->binding = binding_create(filter);
    return scope;
}

void selection_scope_destroy(struct selection_scope *scope)
{
    if (!scope)
        return;
    binding_free(&scope->binding);
    interval_set_free(&scope->times);
    free(scope);
}

bool selection_scope_wants(void *context, const struct profile *profile, int64_t first_ns,
                           int64_t last_ns)
{
    struct selection_scope *scope = context;
    if (!scope->known) {
        /* A timer's events may be anywhere, and ranking needs them all. */
        if (binding_update_labels(&scope->binding, profile))
            evaluate_times(&scope->binding, &scope->times);
        else
            interval_set_complement(&scope->times);
        scope->known = true;
    }
    size_t at = interval_set_seek(&scope->times, first_ns);
    return at < scope->times.count && scope->times.items[at].start_ns <= last_ns;
}
