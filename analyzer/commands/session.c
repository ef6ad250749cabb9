#include "commands/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "commands/opening.h"
#include "commands/session_edit.h"

/* Taking a step back turns it into the step that goes forward again. */
struct step {
    struct filter_state filter; /* on the other side of the step */
    struct label_undo *edit;    /* or NULL */
};

struct session_history {
    struct label_editor *editor;
    ARRAY(struct step) steps;
    size_t done; /* the steps after these have been undone */
};

static void free_path_maps(struct path_maps *maps)
{
    array_each (map, maps) {
        free(map->from);
        free(map->to);
    }
    array_free(maps);
}

void session_plan_free(struct session_plan *plan)
{
    filter_state_free(&plan->filter);
    free_path_maps(&plan->path_maps);
}

void session_notice(const struct session *session, enum notice_kind kind, const char *format, ...)
{
    char message[sizeof((struct error *)0)->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (session->front_end.notice)
        session->front_end.notice(session->front_end.context, kind, message);
}

/* Each expression is parsed alone, so that an error points at a column of what the user typed. */
static bool check_expressions(const struct filter_state *state, struct error *error)
{
    array_each (part, state) {
        if (part->role != FILTER_EXPRESSION)
            continue;
        struct filter *filter = filter_parse(part->text, error);
        if (!filter)
            return false;
        filter_destroy(filter);
    }
    return true;
}

static struct selection *select_with(const struct profile *profile,
                                     const struct filter_state *state, struct error *error)
{
    char *text = filter_state_text(state);
    struct selection *selection = selection_create(profile, text, error);
    free(text);
    return selection;
}

static bool apply_filter(struct session *session, const struct filter_state *state,
                         struct error *error)
{
    struct selection *selection = select_with(session->profile, state, error);
    if (!selection)
        return false;
    struct filter_state copy = filter_state_copy(state);
    filter_state_free(&session->filter);
    selection_destroy(session->selection);
    session->filter = copy;
    session->selection = selection;
    session->generation++;
    return true;
}

static struct profile *open_planned(const struct session_plan *plan, struct progress *progress,
                                    struct error *error)
{
    char *text = filter_state_text(&plan->filter);
    struct filter *filter = filter_parse(text, error);
    struct profile *profile = NULL;
    if (filter) {
        struct profile_options options = {
            .without_symbols = plan->without_symbols && !filter_needs_symbols(filter),
            .fetch_in_background = plan->fetch_in_background,
        };
        if (plan->only_filtered_segments && *text)
            options.context = selection_scope_create(text, error);
        if (options.context)
            options.wanted = selection_scope_wants;
        profile = opening_open(plan->path, plan->program, &options, progress, error);
        if (options.context)
            selection_scope_destroy(options.context);
        filter_destroy(filter);
    }
    free(text);
    return profile;
}

struct session *session_open(const struct session_plan *plan, struct progress *progress,
                             struct error *error)
{
    struct session *session = memory_zeroed(1, sizeof *session);
    session->history = memory_zeroed(1, sizeof *session->history);
    session->program = plan->program ? memory_string(plan->program) : NULL;
    array_each (map, &plan->path_maps)
        array_push(&session->path_maps,
                   (struct path_map){memory_string(map->from), memory_string(map->to)});
    if (check_expressions(&plan->filter, error))
        session->profile = open_planned(plan, progress, error);
    if (session->profile && apply_filter(session, &plan->filter, error))
        return session;
    session_close(session);
    return NULL;
}

static void forget_steps_from(struct session_history *history, size_t first)
{
    for (; history->steps.count > first; history->steps.count--) {
        struct step *step = array_last(&history->steps);
        filter_state_free(&step->filter);
        if (step->edit)
            label_undo_destroy(step->edit);
    }
}

void session_close(struct session *session)
{
    if (!session)
        return;
    forget_steps_from(session->history, 0);
    array_free(&session->history->steps);
    if (session->history->editor)
        label_editor_destroy(session->history->editor);
    free(session->history);
    selection_destroy(session->selection);
    profile_close(session->base_profile);
    profile_close(session->profile);
    filter_state_free(&session->filter);
    free_path_maps(&session->path_maps);
    free(session->base_path);
    free(session->program);
    free(session);
}

/* Applies the filter, without any parts whose names have gone. */
static bool apply_what_remains(struct session *session, const struct filter_state *state,
                               struct error *error)
{
    struct error cause = {0};
    if (apply_filter(session, state, &cause))
        return true;
    struct filter_state remains = {0};
    array_each (part, state) {
        struct filter_state alone = {part, 1, 1};
        struct selection *trial = select_with(session->profile, &alone, &cause);
        if (trial)
            filter_state_add(&remains, part->role, part->text);
        else
            session_notice(session, NOTICE_WARNING,
                           "dropped \"%.200s\" from the filter: it names a label that has gone",
                           part->text);
        selection_destroy(trial);
    }
    bool applied = apply_filter(session, &remains, error);
    filter_state_free(&remains);
    return applied;
}

static uint64_t profile_age(const struct profile *profile)
{
    return profile->generation + profile->symbol_generation + profile->labels->generation;
}

static bool follow_profile(struct session *session, uint64_t old_age, struct error *error)
{
    struct error cause = {0};
    if (profile_age(session->profile) == old_age)
        return true;
    session->generation++;
    return selection_update(session->selection, &cause) ||
           apply_what_remains(session, &session->filter, error);
}

bool session_refresh(struct session *session, struct error *error)
{
    uint64_t age = profile_age(session->profile);
    bool refreshed = profile_refresh(session->profile, session->progress, error);
    return follow_profile(session, age, error) && refreshed;
}

bool session_refresh_labels(struct session *session, struct error *error)
{
    uint64_t age = profile_age(session->profile);
    bool refreshed = profile_refresh_labels(session->profile, error);
    return follow_profile(session, age, error) && refreshed;
}

static bool open_base(struct session *session, const char *path, struct error *error)
{
    if (session->base_profile && strcmp(session->base_path, path) == 0)
        return profile_refresh(session->base_profile, session->progress, error);
    struct profile_options options = {0};
    struct profile *base = opening_open(path, session->program, &options, session->progress, error);
    if (!base)
        return error_context(error, "--base-experiment");
    profile_close(session->base_profile);
    free(session->base_path);
    session->base_profile = base;
    session->base_path = memory_string(path);
    return true;
}

bool session_build_view(struct session *session, const struct view *view,
                        const struct view_request *request, struct table *table,
                        struct error *error)
{
    struct view_request whole = *request;
    whole.path_maps = &session->path_maps;
    whole.progress = session->progress;
    if (view->options & VIEW_BASE && request->base_experiment) {
        if (!open_base(session, request->base_experiment, error))
            return false;
        whole.base_profile = session->base_profile;
    }
    return view_build(view, session->selection, &whole, table, error);
}

static void add_step(struct session_history *history, struct step step)
{
    forget_steps_from(history, history->done);
    array_push(&history->steps, step);
    history->done++;
}

bool session_set_filter(struct session *session, const struct filter_state *filter,
                        struct error *error)
{
    struct step step = {filter_state_copy(&session->filter)};
    if (!check_expressions(filter, error) || !apply_filter(session, filter, error)) {
        filter_state_free(&step.filter);
        return false;
    }
    add_step(session->history, step);
    return true;
}

struct label_editor *session_editor(struct session *session, struct error *error)
{
    const struct profile *profile = session->profile;
    if (!profile->experiment)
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
    return apply_what_remains(session, filter, error) && refreshed;
}

bool session_finish_edit(struct session *session, const struct filter_state *filter,
                         struct error *error)
{
    pass_on_warnings(session);
    struct label_undo *edit = label_editor_take_undo(session->history->editor);
    if (edit)
        add_step(session->history, (struct step){filter_state_copy(&session->filter), edit});
    return filter ? settle(session, filter, error) : session_refresh_labels(session, error);
}

static bool turn_step(struct session *session, bool forward, struct error *error)
{
    struct session_history *history = session->history;
    if (history->done == (forward ? history->steps.count : 0))
        return error_set(error, "nothing to %s", forward ? "redo" : "undo");
    struct step *step = &history->steps.items[forward ? history->done : history->done - 1];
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
