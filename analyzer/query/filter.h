/* The filter language of hotspan-filter(7), parsed. A filter knows no profile: its names are
 * looked up when a selection is made from it. */
#pragma once

#include "base/buffer.h"

enum { FILTER_MAX_NESTING = 200, FILTER_MAX_TERMS = 2000, FILTER_MAX_PATTERNS = 100 };

/* Empty text keeps everything. A syntax error is ERROR_MALFORMED and points at its column. */
struct filter *filter_parse(const char *text, struct error *error);
void filter_destroy(struct filter *filter);

/* Adds a label's or timer's name as a term, quoted if it must be. `timer:` stays a prefix. */
void filter_add_name(struct buffer *out, const char *name);
/* The filter's text with one label's name replaced, for the caller to free. */
char *filter_renamed(const struct filter *filter, const char *name, const char *new_name);
/* Adds a quoted regular expression that matches exactly `text`. */
void filter_add_exact_pattern(struct buffer *out, const char *text);
/* Whether it has a term about functions or files, and so needs symbols. */
bool filter_needs_symbols(const struct filter *filter);

/* The words of the language, for completion; ends with NULL. */
extern const char *const filter_keywords[];
