/* One user's work on one experiment: the profile, the filter, and the steps that can be undone.
 * `report`, the shell and the screen each drive one. Read its fields; change them through these
 * functions or through commands. */
#pragma once

#include "commands/filter_state.h"
#include "views/view.h"

enum notice_kind { NOTICE_DONE, NOTICE_WARNING };

/* How commands reach the user. Text passed here is not yet printable. */
struct front_end {
    /* The request lasts only for the call; build from it with session_build_view. */
    bool (*show_view)(void *context, const struct view *view, const struct view_request *request,
                      struct error *error);
    /* `flame` and `timeline`, which have no table. NULL where there is no screen. */
    bool (*show_screen)(void *context, const char *name, const struct view_request *request,
                        struct error *error);
    /* Lines of help, at most 80 columns wide. */
    void (*show_text)(void *context, const char *text);
    void (*notice)(void *context, enum notice_kind kind, const char *message);
    void *context;
    /* Sets the metric, and the base if there is one, to those of what is shown. May be NULL. */
    void (*describe_shown)(void *context, struct view_request *request);
    /* Starts or stops timing a function. NULL unless this session runs the collector. */
    bool (*time_function)(void *context, const char *name, struct error *error);
};

struct session_plan {
    const char *path;    /* an experiment or a file that can be imported; NULL for the newest */
    const char *program; /* --program */
    struct filter_state filter;
    struct path_maps path_maps;
    bool native;
    bool for_copy; /* keep native frames too, unless that could change what the filter matches */
    bool fetch_in_background;
    /* For one report: read only the segments that the filter needs, and skip symbols unless the
     * filter needs them. */
    bool only_filtered_segments, without_symbols;
};

void session_plan_free(struct session_plan *plan);

struct session {
    struct profile *profile;
    struct selection *selection; /* replaced whenever the filter changes */
    struct filter_state filter;
    struct path_maps path_maps;
    /* Changes with the data, the labels, the filter and the path maps: rebuild what is shown. */
    uint64_t generation;
    bool quit; /* the command was given */

    /* These are the front end's to set. */
    struct front_end front_end;
    struct progress *progress; /* for long work; may be NULL */
    struct interval range;     /* the timeline's selection; none while it is empty */

    struct session_history *history;
    struct profile *base_profile;
    char *base_path, *program;
    bool native;
};

/* `progress` may be NULL, and is not kept. */
struct session *session_open(const struct session_plan *plan, struct progress *progress,
                             struct error *error);
void session_close(struct session *session);

/* Catches up with the recording and with labels made elsewhere; cheap when nothing is new.
 * If a label that the filter names has gone, its part of the filter goes, with a warning. */
bool session_refresh(struct session *session, struct error *error);
/* The labels alone, for a frozen display. */
bool session_refresh_labels(struct session *session, struct error *error);

/* Sets the request's `base_profile`, if it names a base experiment. The session holds one at a
 * time. */
bool session_open_base(struct session *session, struct view_request *request, struct error *error);
/* view_build on the session's selection, with its path maps, progress and base experiment. */
bool session_build_view(struct session *session, const struct view *view,
                        const struct view_request *request, struct table *table,
                        struct error *error);

/* A step that can be undone. The state is copied. On failure nothing changes. */
bool session_set_filter(struct session *session, const struct filter_state *filter,
                        struct error *error);
bool session_undo(struct session *session, struct error *error);
bool session_redo(struct session *session, struct error *error);

/* Through the front end, if it listens. */
void session_notice(const struct session *session, enum notice_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
