#include "commands/session_history.h"

#include "commands/session_edit.h"

/* Taking a step back turns it into the step that goes forward again. */
struct history_step {
    struct filter_state filter; /* on the other side of the step */
    struct label_undo *edit;    /* or NULL */
};

struct session_history {
    struct label_editor *editor;
    ARRAY(struct history_step) steps;
    size_t done; /* the steps after these have been undone */
};

struct session_history *session_history_create(void)
{
    return memory_zeroed(1, sizeof(struct session_history));
}

static void forget_steps_from(struct session_history *history, size_t first)
{
    for (; history->steps.count > first; history->steps.count--) {
        struct history_step *step = array_last(&history->steps);
        filter_state_free(&step->filter);
        if (step->edit)
            label_undo_destroy(step->edit);
    }
}

void session_history_destroy(struct session_history *history)
{
    forget_steps_from(history, 0);
    array_free(&history->steps);
    if (history->editor)
        label_editor_destroy(history->editor);
    free(history);
}

static void add_step(struct session_history *history, struct history_step step)
{
    forget_steps_from(history, history->done);
    array_push(&history->steps, step);
    history->done++;
}

bool session_set_filter(struct session *session, const struct filter_state *filter,
                        struct error *error)
{
    struct history_step step = {filter_state_copy(&session->filter)};
    if (!filter_state_check(filter, error) || !session_apply_filter(session, filter, error)) {
        filter_state_free(&step.filter);
        return false;
    }
    add_step(session->history, step);
    return true;
}

struct label_editor *session_editor(struct session *session, struct error *error)
{
    const struct profile *profile = session->profile;
    if (!profile_is_folder(profile))
        error_set(error,
                  "cannot label %s: a file is opened read-only; "
                  "make it an experiment with `hotspan import`",
                  profile->path);
    else if (!session->history->editor)
        session->history->editor = label_editor_create(profile->experiment, true);
    return session->history->editor;
}

static void pass_on_warnings(const struct session *session)
{
    array_each (warning, label_editor_warnings(session->history->editor))
        session_notice(session, NOTICE_WARNING, "%s", *warning);
}

/* The selection is made anew even if the labels cannot be read, since it must match them. */
static bool settle(struct session *session, const struct filter_state *filter, struct error *error)
{
    bool refreshed = profile_refresh_labels(session->profile, error);
    return session_apply_what_remains(session, filter, error) && refreshed;
}

bool session_finish_edit(struct session *session, const struct filter_state *filter,
                         struct error *error)
{
    pass_on_warnings(session);
    struct label_undo *edit = label_editor_take_undo(session->history->editor);
    if (edit)
        add_step(session->history,
                 (struct history_step){filter_state_copy(&session->filter), edit});
    return filter ? settle(session, filter, error) : session_refresh_labels(session, error);
}

static bool turn_step(struct session *session, bool forward, struct error *error)
{
    struct session_history *history = session->history;
    if (history->done == (forward ? history->steps.count : 0))
        return error_set(error, "nothing to %s", forward ? "redo" : "undo");
    struct history_step *step = &history->steps.items[forward ? history->done : history->done - 1];
    if (step->edit && !label_editor_revert(history->editor, step->edit, error))
        return false;
    history->done = forward ? history->done + 1 : history->done - 1;
    session_notice(session, NOTICE_DONE, "%s the %s", forward ? "redid" : "undid",
                   step->edit ? "label edit" : "filter change");
    if (step->edit)
        pass_on_warnings(session);
    struct filter_state wanted = step->filter;
    step->filter = filter_state_copy(&session->filter);
    bool settled = settle(session, &wanted, error);
    filter_state_free(&wanted);
    return settled;
}

bool session_undo(struct session *session, struct error *error)
{
    return turn_step(session, false, error);
}

bool session_redo(struct session *session, struct error *error)
{
    return turn_step(session, true, error);
}
