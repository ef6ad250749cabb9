#include "commands/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "commands/opening.h"
#include "commands/session_history.h"

void session_plan_free(struct session_plan *plan)
{
    filter_state_free(&plan->filter);
    path_maps_free(&plan->path_maps);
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

static struct selection *select_with(const struct profile *profile,
                                     const struct filter_state *state, struct error *error)
{
    char *text = filter_state_text(state);
    struct selection *selection = selection_create(profile, text, error);
    free(text);
    return selection;
}

bool session_apply_filter(struct session *session, const struct filter_state *state,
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
            .native = plan->native || (plan->for_copy && !filter_needs_symbols(filter)),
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
    session->history = session_history_create();
    session->native = plan->native;
    session->program = plan->program ? memory_string(plan->program) : NULL;
    array_each (map, &plan->path_maps)
        path_maps_set(&session->path_maps, map->from, map->to);
    if (filter_state_check(&plan->filter, error))
        session->profile = open_planned(plan, progress, error);
    if (session->profile && session_apply_filter(session, &plan->filter, error))
        return session;
    session_close(session);
    return NULL;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    session_history_destroy(session->history);
    selection_destroy(session->selection);
    profile_close(session->base_profile);
    profile_close(session->profile);
    filter_state_free(&session->filter);
    path_maps_free(&session->path_maps);
    free(session->base_path);
    free(session->program);
    free(session);
}

bool session_apply_what_remains(struct session *session, const struct filter_state *state,
                                struct error *error)
{
    struct error cause = {0};
    if (session_apply_filter(session, state, &cause))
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
    bool applied = session_apply_filter(session, &remains, error);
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
           session_apply_what_remains(session, &session->filter, error);
}

bool session_refresh(struct session *session, struct error *error)
{
    uint64_t age = profile_age(session->profile);
    bool refreshed = profile_refresh(session->profile, session->progress, error);
    if (refreshed && profile_forget_discarded(session->profile)) {
        refreshed = profile_refresh(session->profile, session->progress, error);
        return session_apply_what_remains(session, &session->filter, error) && refreshed;
    }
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
    struct profile_options options = {.native = session->native};
    struct profile *base = opening_open(path, session->program, &options, session->progress, error);
    if (!base)
        return error_context(error, "--base-experiment");
    profile_close(session->base_profile);
    free(session->base_path);
    session->base_profile = base;
    session->base_path = memory_string(path);
    return true;
}

bool session_open_base(struct session *session, struct view_request *request, struct error *error)
{
    if (!request->base_experiment)
        return true;
    bool opened = open_base(session, request->base_experiment, error);
    request->base_profile = opened ? session->base_profile : NULL;
    return opened;
}

bool session_build_view(struct session *session, const struct view *view,
                        const struct view_request *request, struct table *table,
                        struct error *error)
{
    struct view_request whole = *request;
    whole.path_maps = &session->path_maps;
    whole.progress = session->progress;
    if (view->options & VIEW_BASE && !session_open_base(session, &whole, error))
        return false;
    return view_build(view, session->selection, &whole, table, error);
}
