#include "query/binding.h"

#include <string.h>

#include "base/file.h"
#include "query/pattern.h"

struct binding binding_create(struct filter *filter)
{
    struct binding binding = {.filter = filter,
                              .terms = memory_zeroed(filter->nodes.count, sizeof *binding.terms)};
    for (size_t id = 0; id < filter->nodes.count; id++) {
        const struct filter_node *node = &filter->nodes.items[id];
        if (node->kind == NODE_TIME)
            interval_set_add(&binding.terms[id].coverage.everyone, node->time.start_ns,
                             node->time.stop_ns);
    }
    return binding;
}

void binding_free(struct binding *binding)
{
    for (size_t id = 0; id < binding->filter->nodes.count; id++) {
        struct bound_term *term = &binding->terms[id];
        coverage_free(&term->coverage);
        array_free(&term->picked);
        array_free(&term->truths);
        array_free(&term->by_name);
        array_free(&term->by_location);
    }
    free(binding->terms);
    filter_destroy(binding->filter);
}

/* New events only add to what a timer covers, unless the selector counts or ranks them. */
static int64_t bind_new_events(const struct profile *profile, const struct selector *selector,
                               const struct instances *instances, struct bound_term *term)
{
    int64_t from_ns = profile_events_changed_from_ns(profile, term->generation);
    size_t from = instances_count(instances);
    while (from && instances->timer->events.items[from - 1].start_ns >= from_ns)
        from--;
    while (term->picked.count && *array_last(&term->picked) >= from)
        term->picked.count--;
    size_t kept = term->picked.count;
    selector_pick_from(selector, instances, from, &term->picked);
    coverage_add(&term->coverage, instances, &term->picked, kept);
    return from_ns;
}

static bool bind_name(const struct profile *profile, const struct filter_node *node,
                      struct bound_term *term, int64_t *changed_ns, struct error *error)
{
    struct instances instances;
    bool current = term->resolved && term->label_generation == profile->labels->generation;
    term->resolved = instances_find(profile, node->text, &instances, error);
    if (!term->resolved)
        return false;
    bool grown = term->instance_count != instances_count(&instances);
    bool only_adds = instances.timer &&
                     (node->selector.kind == SELECT_ALL || node->selector.kind == SELECT_DURATIONS);
    if (!current || (grown && !only_adds)) {
        selector_pick(&node->selector, &instances, &term->picked);
        coverage_free(&term->coverage);
        coverage_add(&term->coverage, &instances, &term->picked, 0);
        *changed_ns = 0;
    } else if (grown) {
        int64_t from_ns = bind_new_events(profile, &node->selector, &instances, term);
        *changed_ns = MIN(*changed_ns, from_ns);
    }
    term->generation = profile->generation;
    term->label_generation = profile->labels->generation;
    term->instance_count = instances_count(&instances);
    coverage_meet_threads(&term->coverage, profile);
    return true;
}

/* Functions, files or objects, whichever the term is about. */
static size_t name_count(const struct profile *profile, enum node_kind kind)
{
    return kind == NODE_OBJECT ? profile->objects.count
           : kind == NODE_FILE ? profile->files.count
                               : profile->functions.count;
}

static bool name_matches(const struct profile *profile, const struct filter_node *node, size_t id)
{
    if (node->kind == NODE_OBJECT) {
        const struct profile_object *object = &profile->objects.items[id];
        /* Otherwise "lib" would match every binary under /usr/lib. */
        return pattern_matches(node->pattern,
                               strchr(node->text, '/') ? object->record.path : object->name);
    }
    if (node->kind == NODE_FILE)
        return pattern_matches(node->pattern, profile->files.items[id]) ||
               pattern_matches(node->pattern, file_base_name(profile->files.items[id]));
    const char *name;
    for (size_t i = 0; (name = profile_function_name_at(&profile->functions.items[id], i)); i++)
        if (pattern_matches(node->pattern, name))
            return true;
    return false;
}

static bool location_matches(const struct profile *profile, enum node_kind kind,
                             const uint8_t *by_name, const struct profile_location *location)
{
    if (kind == NODE_OBJECT)
        return by_name[location->object];
    for (uint32_t i = 0;
         i < (kind == NODE_STACK ? location->frame_count : MIN(location->frame_count, 1)); i++) {
        const struct profile_frame *frame = &profile->frames.items[location->first_frame + i];
        uint32_t name = kind == NODE_FILE ? frame->file : frame->function;
        if (name != NO_ID && by_name[name])
            return true;
    }
    return false;
}

static void bind_stacks(const struct profile *profile, const struct filter_node *node,
                        struct bound_term *term)
{
    for (size_t id = term->by_name.count; id < name_count(profile, node->kind); id++)
        array_push(&term->by_name, name_matches(profile, node, id));
    for (size_t id = term->by_location.count; id < profile->locations.count; id++)
        array_push(&term->by_location, location_matches(profile, node->kind, term->by_name.items,
                                                        &profile->locations.items[id]));
    size_t known = MAX(term->truths.count, STACK_EMPTY + 1);
    array_resize(&term->truths, profile->stacks.count);
    uint8_t *truths = term->truths.items;
    uint8_t inherits = node->kind == NODE_STACK;
    for (size_t id = known; id < profile->stacks.count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        truths[id] = term->by_location.items[stack.location] | (inherits & truths[stack.parent]);
    }
}

static bool thread_matches(const struct profile *profile, const struct filter_node *node,
                           const struct profile_thread *thread)
{
    const struct profile_process *process = &profile->processes.items[thread->process];
    if (node->kind == NODE_COMMAND)
        return pattern_matches(node->pattern, process->command ? process->command : process->name);
    if (node->kind == NODE_THREAD)
        return pattern_matches(node->pattern, thread->name);
    return node_accepts(node, node->kind == NODE_PID   ? thread->id.pid
                              : node->kind == NODE_TID ? thread->id.tid
                                                       : thread->rank);
}

static void bind_threads(const struct profile *profile, const struct filter_node *node,
                         struct bound_term *term, int64_t *changed_ns)
{
    size_t known = term->truths.count;
    array_resize(&term->truths, profile->threads.count);
    /* Only a name or a command can change. */
    for (size_t id = node->pattern ? 0 : known; id < profile->threads.count; id++) {
        bool matches = thread_matches(profile, node, &profile->threads.items[id]);
        if (id < known && matches != term->truths.items[id])
            *changed_ns = MIN(*changed_ns, profile->threads.items[id].first_ns);
        term->truths.items[id] = matches;
    }
}

bool binding_update(struct binding *binding, const struct profile *profile, int64_t *changed_ns,
                    struct error *error)
{
    binding->profile = profile;
    bool renamed = binding->symbol_generation != profile->symbol_generation;
    binding->symbol_generation = profile->symbol_generation;
    bool bound = true;
    for (size_t id = 0; id < binding->filter->nodes.count; id++) {
        const struct filter_node *node = &binding->filter->nodes.items[id];
        struct bound_term *term = &binding->terms[id];
        if ((node->kind == NODE_NAME || node->kind == NODE_TIME) &&
            profile->traits & STREAM_TIMELESS) {
            bound = error_set(error,
                              "%s holds no times, so labels, timers and `time in` cannot select "
                              "from it; filter by stack instead",
                              profile->path);
        } else if (node->kind == NODE_NAME) {
            bound = bound && bind_name(profile, node, term, changed_ns, error);
        } else if (node_is_about_stacks(node->kind)) {
            if (renamed) {
                term->by_location.count = term->truths.count = 0;
                *changed_ns = 0;
            }
            bind_stacks(profile, node, term);
        } else if (node->kind >= NODE_THREAD && node->kind != NODE_CPU) {
            bind_threads(profile, node, term, changed_ns);
        }
    }
    return bound;
}

bool binding_update_labels(struct binding *binding, const struct profile *profile)
{
    binding->profile = profile;
    for (size_t id = 0; id < binding->filter->nodes.count; id++) {
        const struct filter_node *node = &binding->filter->nodes.items[id];
        struct error ignored;
        int64_t changed_ns = 0;
        if (node->kind == NODE_NAME &&
            (!label_set_find(profile->labels, node->text) ||
             !bind_name(profile, node, &binding->terms[id], &changed_ns, &ignored)))
            return false;
    }
    return true;
}
