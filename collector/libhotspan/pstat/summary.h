/* The lowest, mean and highest of each timer's figures among processes, and the table of them.
 * Timers and figures are matched by name; the second of a name matches the second.
 * A zeroed summary is empty and ready. */
#pragma once

#include "base/buffer.h"
#include "base/hash_index.h"

/* What a process contributes is a list of these: each timer, followed by its figures. */
enum summary_item { SUMMARY_TIMER, SUMMARY_COUNT, SUMMARY_SECONDS, SUMMARY_REGISTER };

struct summary_figure {
    enum summary_item item;
    char *name;
    int ranks;
    int last_rank;
    double lowest, sum, highest;
    int highest_rank;
};

struct summary_timer {
    char *name;
    int ranks;
    int last_rank;
    ARRAY(struct summary_figure) figures;
};

struct summary {
    ARRAY(struct summary_timer) timers; /* in order of first appearance */
    struct hash_index by_name;
};

void summary_free(struct summary *summary);

void summary_encode(struct buffer *out, enum summary_item item, const char *name, double value);
/* Adds one rank's contribution, as far as it is well formed. */
void summary_add(struct summary *summary, int rank, const void *bytes, size_t length);

void summary_format(const struct summary *summary, int rank_count, struct buffer *out);
