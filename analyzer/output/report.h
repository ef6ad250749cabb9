/* Prints a view's table as text, CSV or JSON. A failure to write is left in the stream. */
#pragma once

#include <stdio.h>

#include "views/caveats.h"

struct report {
    const struct selection *selection;
    const struct view *view;
    const struct table *table;
    const struct caveats *caveats;
    enum metric metric; /* of the table */
};

struct text_style {
    size_t width;     /* or TEXT_ANY_WIDTH, with which nothing is shortened */
    size_t most_rows; /* of a table that is not a listing */
    bool colour;
};

/* What suits the stream: a terminal's width (or COLUMNS), about a screenful of rows, and colour. */
struct text_style text_style_for(FILE *out);

void report_print_text(const struct report *report, struct text_style style, FILE *out);
/* The main rows alone. */
void report_print_csv(const struct report *report, FILE *out);
void report_print_json(const struct report *report, FILE *out);
