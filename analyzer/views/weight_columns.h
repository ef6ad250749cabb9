/* The columns that views of self and total time begin with. */
#pragma once

#include "views/view.h"

/* A view numbers its own columns from WEIGHT_COLUMN_COUNT. */
enum { WEIGHT_SELF_SHARE, WEIGHT_TOTAL_SHARE, WEIGHT_TIME, WEIGHT_BAR, WEIGHT_COLUMN_COUNT };

enum weight_stress { STRESS_SELF, STRESS_TOTAL, STRESS_SELF_ALONE };

/* Sets the table's columns: these, the view's own, and then the exact numbers for machines.
 * The stress is on what is drawn as a bar and given as a time. */
void weight_columns_set(struct table *table, const struct column *columns, size_t count,
                        enum weight_stress stress);
void weight_columns_fill(const struct table *table, struct row *row, struct function_weight weight,
                         struct weight whole);
/* Says what the figures are made of, if not of CPU time alone. */
void weight_columns_explain(struct table *table, const struct stack_weights *weights,
                            enum metric metric);
