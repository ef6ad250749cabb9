/* All that a page sees of the screen: what to count, and a way to speak to the user. The screen
 * owns it and keeps it in step with the session. */
#pragma once

#include "commands/session.h"
#include "tui/terminal/pen.h"

enum { CONTEXT_RECENT_SECONDS = 5 };

struct page_context {
    struct session *session;
    enum metric metric;
    bool skips_shared;              /* trees and flame graphs begin where the stacks part */
    bool fold_recursion;            /* in trees and flame graphs */
    bool counts_idle;               /* in wall time */
    struct selection *recent;       /* the last few seconds of the session's selection, or NULL */
    struct interval_set kept_times; /* the times of which the filter keeps something */
    /* Changes when the filter keeps other samples than it did, but not when more are recorded. */
    uint64_t filter_generation;
    char *sought;          /* the text being searched for, or NULL */
    struct buffer message; /* for the bottom row */
    enum role message_role;
};

void context_free(struct page_context *context);

/* What the views of functions count: the session's selection, or its last few seconds. */
const struct selection *context_selection(const struct page_context *context);
/* What the session keeps that also passes `term`, for the caller to destroy. */
struct selection *context_select_within(const struct page_context *context, const char *term,
                                        struct error *error);

struct scope_text {
    char text[96];
};

/* The metric, such as `CPU time`, and the stretch if it is not the whole run. */
struct scope_text context_scope(const struct page_context *context);
/* Whether a stretch of time is selected. */
bool context_has_range(const struct page_context *context);
/* Draws `+` or `-` if the filter includes or excludes that label or timer. */
void context_draw_filter_mark(struct pen *pen, const struct page_context *context,
                              const char *name);
void context_end_search(struct page_context *context);

/* Shown on the bottom row until the next key. */
void context_say(struct page_context *context, enum role role, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Shows the error. Returns false. */
bool context_fail(struct page_context *context, const struct error *error);
/* Runs a command whose words end with NULL, and shows its failure. */
bool context_run(struct page_context *context, const char *const *words);
