/* The state of the full-screen analyzer, and what its pages may ask of it. */
#pragma once

#include "commands/session.h"
#include "tui/navigation.h"
#include "tui/strip.h"
#include "views/caveats.h"

enum { SCREEN_RECENT_SECONDS = 5 };

/* What the bottom row is waiting for. */
enum question {
    QUESTION_NONE,
    QUESTION_COMMAND,
    QUESTION_SEARCH,
    QUESTION_LABEL_NAME,
    QUESTION_END_COMMAND,
};

/* Where things stood when they were last drawn. */
struct screen_layout {
    struct rect header, strip, tabs, title, page, hints, message;
};

struct screen {
    struct session *session;
    struct collector *collector; /* that `top` started, or NULL */
    struct navigation navigation;
    struct strip strip;
    struct screen_layout layout;

    enum metric metric;
    bool frozen, shows_recent;
    char *marking; /* the label that a key has started, or NULL */
    char *sought;  /* or NULL */
    enum question question;
    struct buffer message;
    enum role message_role;
    bool has_output;
    bool quit;

    /* Kept in step with the session by screen_catch_up. */
    uint64_t generation;         /* changes whenever pages must be rebuilt */
    uint64_t request_generation; /* likewise, but not when a recording has merely grown */
    uint64_t
        filter_generation;    /* changes when other samples are kept, not when more are recorded */
    struct selection *recent; /* the last few seconds of the session's, or NULL */
    struct interval_set kept_times;
    struct caveats caveats;
    struct {
        uint64_t session, profile, labels, symbols, caveats;
        const struct view *view;
        char *filter;
    } seen;
};

void screen_free(struct screen *screen);

/* Rebuilds what depends on the session, and the page in front, if they are out of date. */
void screen_catch_up(struct screen *screen);
/* For a change that the session knows nothing of. */
void screen_invalidate(struct screen *screen);

/* What the views of functions count: the session's selection, or its last few seconds. */
const struct selection *screen_selection(const struct screen *screen);
/* What the session keeps that also passes `term`. */
struct selection *screen_select_within(const struct screen *screen, const char *term,
                                       struct error *error);
/* `CPU time` or `wall time`, and the stretch if it is not the whole run. */
const char *screen_scope(const struct screen *screen);
bool screen_has_range(const struct screen *screen);

struct row screen_subject(const struct screen *screen);
uint64_t screen_situation(const struct screen *screen);

/* Shown on the bottom row until the next key. */
void screen_say(struct screen *screen, enum role role, const char *format, ...) PRINTF_LIKE(3, 4);
/* Shows the error. Returns false. */
bool screen_fail(struct screen *screen, const struct error *error);
/* Runs a command whose words end with NULL, and shows its failure. */
bool screen_run(struct screen *screen, const char *const *words);
