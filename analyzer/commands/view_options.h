/* The options that make a view's request, shared by `hotspan report` and the views' commands. */
#pragma once

#include "base/options.h"
#include "views/view.h"

/* The first is --view, which a command has no use for. Ids are from 900 to 999. */
extern const struct option_entry view_options[];

struct view_choice {
    const struct view *view;
    struct view_request request;
    const char *metric; /* as typed, or NULL: for profile_find_metric, to set the request's */
    unsigned given;     /* a bit for each entry of the table */
};

bool view_options_has(int option);
/* Takes the option that the parser has just returned. */
bool view_options_take(struct view_choice *choice, const struct option_parser *parser,
                       struct error *error);
/* Checks that the view has what it needs, and fills in defaults. */
bool view_options_finish(struct view_choice *choice, struct error *error);

bool view_options_applies(const struct option_entry *entry, const struct view *view);
/* An option that was given and that the view does not heed, or NULL. */
const struct option_entry *view_options_unheeded(const struct view_choice *choice);
