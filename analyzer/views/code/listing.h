/* What the tables of source and of instructions have in common. */
#pragma once

#include "views/code/heat.h"
#include "views/view.h"

/* The columns that a listing begins with. */
enum listing_column {
    LISTING_SELF_SHARE,
    LISTING_TOTAL_SHARE,
    LISTING_BAR,
    LISTING_SELF_SAMPLES,
    LISTING_TOTAL_SAMPLES,
    LISTING_SELF_NS,
    LISTING_TOTAL_NS,
    LISTING_COLUMN_COUNT,
};

/* `columns` leaves its first entries blank for those above. */
void listing_set_columns(struct table *table, const struct column *columns, size_t count);
/* Shares are of the function's total. */
void listing_fill_row(const struct heat *heat, struct row *row, struct weight self,
                      struct weight total);
/* Sets the headline, and marks the row with most time of its own, or failing that most in all. */
void listing_finish(const struct heat *heat, const struct selection *selection, uint32_t function,
                    struct table *table);

/* The binary that holds the function, or NULL. */
static inline struct binary *listing_binary(const struct profile *profile, uint32_t function)
{
    return profile->objects.items[profile->functions.items[function].object].binary;
}

/* Whether the symbolizer's frame is one of the profile's function. */
bool listing_frame_is(const struct symbol_frame *frame, const struct profile_function *function);
