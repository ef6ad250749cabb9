/* include, exclude, filter, undo and redo. */
#include <string.h>

#include "base/quantity.h"
#include "commands/actions.h"
#include "commands/words.h"

/* Takes over the state. */
static bool change_filter(struct session *session, struct filter_state *state, struct error *error)
{
    bool changed = session_set_filter(session, state, error);
    filter_state_free(state);
    if (!changed)
        return false;
    const struct selection *selection = session->selection;
    enum metric metric = profile_default_metric(session->profile);
    if (*selection->filter)
        session_notice(
            session, NOTICE_DONE, "filter: %.200s (%s of %s samples)", selection->filter,
            quantity_count((int64_t)selection_of_metric(selection, metric)->cpu.count).text,
            quantity_count((int64_t)session->profile->metrics.items[metric].total_samples).text);
    else
        session_notice(session, NOTICE_DONE, "filter cleared");
    return true;
}

/* A timer's own name may hold commas and brackets, which then mean nothing more. */
static bool add_names(struct filter_state *names, const struct profile *profile, const char *word,
                      enum filter_role role, struct error *error)
{
    struct instances found;
    if (!strpbrk(word, ",[\"") || !instances_find(profile, word, &found, &(struct error){0}))
        return filter_state_add_names(names, role, word, error);
    struct buffer quoted = {0};
    filter_add_name(&quoted, word);
    filter_state_add(names, role, buffer_text(&quoted));
    buffer_free(&quoted);
    return true;
}

static bool give_role(struct session *session, const struct command_call *call,
                      enum filter_role role, struct error *error)
{
    if (!call->count)
        return command_misused(call, error);
    struct filter_state names = {0};
    for (size_t i = 0; i < call->count; i++) {
        if (!add_names(&names, session->profile, call->operands[i], role, error)) {
            filter_state_free(&names);
            return false;
        }
    }
    struct filter_state state = filter_state_copy(&session->filter);
    array_each (name, &names) {
        filter_state_forget(&state, name->text);
        filter_state_add(&state, role, name->text);
    }
    filter_state_free(&names);
    return change_filter(session, &state, error);
}

bool action_include(struct session *session, const struct command_call *call, struct error *error)
{
    return give_role(session, call, FILTER_INCLUDE, error);
}

bool action_exclude(struct session *session, const struct command_call *call, struct error *error)
{
    return give_role(session, call, FILTER_EXCLUDE, error);
}

bool action_filter(struct session *session, const struct command_call *call, struct error *error)
{
    struct filter_state state = {0};
    if (call->count) {
        /* The language has no single quotes, so those around it are a habit from the shell. */
        bool wrapped = call->count == 1 && call->text && *call->text == '\'';
        char *text =
            call->text && !wrapped ? memory_string(call->text) : words_join(call->operands);
        state = filter_state_copy(&session->filter);
        filter_state_add(&state, FILTER_EXPRESSION, text);
        free(text);
    }
    return change_filter(session, &state, error);
}

bool action_undo(struct session *session, const struct command_call *call, struct error *error)
{
    return call->count ? command_misused(call, error) : session_undo(session, error);
}

bool action_redo(struct session *session, const struct command_call *call, struct error *error)
{
    return call->count ? command_misused(call, error) : session_redo(session, error);
}
