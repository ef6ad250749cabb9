#include "tui/narrowing.h"

#include <string.h>

#include "tui/navigation.h"

/* For the caller to free; NULL if filters cannot speak of the subject. */
static char *subject_term(const struct screen *screen, const struct row *subject)
{
    const struct profile *profile = screen->context.session->profile;
    struct buffer term = {0};
    if (subject->term) {
        buffer_add_text(&term, subject->term);
    } else if (subject->function != NO_ID) {
        buffer_add_text(&term, "stack ~ ");
        filter_add_exact_pattern(&term, profile->functions.items[subject->function].name);
    } else if (subject->thread != NO_ID) {
        const struct profile_thread *thread = &profile->threads.items[subject->thread];
        if (thread->rank != RECORD_NO_RANK)
            buffer_format(&term, "rank == %d && ", thread->rank);
        if (subject->flags & ROW_WHOLE_PROCESS)
            buffer_format(&term, "pid == %d", thread->id.pid);
        else
            buffer_format(&term, "tid == %d", thread->id.tid);
    } else if (subject->object != NO_ID) {
        buffer_add_text(&term, "object ~ ");
        filter_add_exact_pattern(&term, profile->objects.items[subject->object].name);
    }
    return term.count ? buffer_take(&term) : NULL;
}

/* Whether the state had that expression. */
static bool remove_expression(struct filter_state *state, const char *text)
{
    struct filter_state rest = {0};
    array_each (part, state)
        if (part->role != FILTER_EXPRESSION || strcmp(part->text, text) != 0)
            filter_state_add(&rest, part->role, part->text);
    bool removed = rest.count < state->count;
    filter_state_free(state);
    *state = rest;
    return removed;
}

static void change_by_term(struct filter_state *state, const char *term, enum action action)
{
    char *negated = memory_format("!(%s)", term);
    bool was_included = remove_expression(state, term);
    bool was_excluded = remove_expression(state, negated);
    if (action == ACTION_EXCLUDE ? !was_excluded : action == ACTION_NARROW || !was_included)
        filter_state_add(state, FILTER_EXPRESSION, action == ACTION_EXCLUDE ? negated : term);
    free(negated);
}

static void change_by_name(struct filter_state *state, const char *name, enum action action)
{
    enum filter_role role = action == ACTION_EXCLUDE ? FILTER_EXCLUDE : FILTER_INCLUDE;
    bool lets_go = filter_state_role(state, name) == role;
    filter_state_forget(state, name);
    if (!lets_go)
        filter_state_add(state, role, name);
}

/* False if there is nothing to filter by. */
static bool change(const struct screen *screen, const struct row *subject, enum action action,
                   struct filter_state *state)
{
    const struct profile *profile = screen->context.session->profile;
    bool by_range =
        context_has_range(&screen->context) && (screen_page(screen)->situation & IN_TIMELINE);
    struct instances instances;
    bool named = subject_instances(profile, subject, &instances);
    bool whole =
        named && (subject->instance == NO_ID ? !by_range : instances_count(&instances) == 1);
    char *text = whole      ? subject_name(profile, subject)
                 : by_range ? subject_range_term(screen->context.session, subject)
                 : named    ? subject_instance_term(profile, subject)
                            : subject_term(screen, subject);
    if (!text)
        return false;
    (whole ? change_by_name : change_by_term)(state, text, action);
    free(text);
    return true;
}

void narrowing_act(struct screen *screen, const struct row *subject, enum action action)
{
    struct session *session = screen->context.session;
    struct filter_state state = filter_state_copy(&session->filter);
    struct error error = {0};
    if (!change(screen, subject, action, &state)) {
        context_say(&screen->context, ROLE_WARNING,
                    "Choose a function, thread, label or stretch of time first, or type f.");
    } else if (!session_set_filter(session, &state, &error)) {
        context_fail(&screen->context, &error);
    } else {
        session->range = (struct interval){0};
        context_say(&screen->context, ROLE_PLAIN, "%s",
                    state.count ? "The filter applies to every view; u undoes, c clears."
                                : "The filter is cleared.");
        if (action == ACTION_NARROW)
            navigation_go(screen, TAB_FUNCTIONS);
    }
    filter_state_free(&state);
}
