/* A filter as users build it up: includes are a union, which excludes and expressions narrow.
 * A zeroed state keeps everything. */
#pragma once

#include "base/buffer.h"

enum filter_role { FILTER_UNUSED, FILTER_INCLUDE, FILTER_EXCLUDE, FILTER_EXPRESSION };

struct filter_part {
    enum filter_role role;
    char *text; /* a name, perhaps with a selector, or an expression */
};

struct filter_state {
    ARRAY_OF(struct filter_part);
};

struct filter_state filter_state_copy(const struct filter_state *state);
void filter_state_free(struct filter_state *state);

void filter_state_add(struct filter_state *state, enum filter_role role, const char *text);
/* Each name of `A,B`. An empty one is ERROR_MALFORMED. */
bool filter_state_add_names(struct filter_state *state, enum filter_role role, const char *names,
                            struct error *error);
/* Renames a label wherever it is named. */
void filter_state_rename(struct filter_state *state, const char *name, const char *new_name);
/* Drops the includes and excludes of that name. */
void filter_state_forget(struct filter_state *state, const char *name);
/* Whether that name is included or excluded. */
enum filter_role filter_state_role(const struct filter_state *state, const char *name);

/* Parses each expression alone, so that an error points at a column of what the user typed. */
bool filter_state_check(const struct filter_state *state, struct error *error);
/* The same for one expression. */
bool filter_state_check_expression(const char *text, struct error *error);

/* The whole as one expression, for the caller to free. */
char *filter_state_text(const struct filter_state *state);
