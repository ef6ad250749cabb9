/* The timeline's state, shared by the files that move it and draw it. */
#pragma once

#include "base/string_pool.h"
#include "tui/pages/page.h"
#include "tui/widgets/activity.h"
#include "tui/widgets/list.h"
#include "tui/widgets/resource_charts.h"

enum track_kind {
    TRACK_CPU,
    TRACK_FUNCTION,
    TRACK_LABEL,
    TRACK_TIMER,
    TRACK_RESOURCE,
    TRACK_THREAD,
    TRACK_IDLE
};

struct track {
    enum track_kind kind;
    /* In the profile's functions, timers or threads; a label's place; an enum resource_chart. */
    uint32_t id;
    const char *name;
};

struct timeline {
    struct page page;
    ARRAY(struct track) tracks;
    struct string_pool label_names;
    ARRAY(uint32_t)
    thread_order; /* busiest first, as of `order_generation`; then those that came since */
    uint64_t order_generation;
    ARRAY(uint32_t) idle_threads; /* that share TRACK_IDLE */
    bool lists_idle;              /* each has a track of its own after all */
    uint32_t function;            /* that has a track, or NO_ID */
    struct scroll scroll;

    struct interval window; /* empty for the whole run */
    int64_t caret_ns;
    bool selecting; /* from the column at `anchor_ns` to the caret's */
    int64_t anchor_ns;
    uint32_t instance; /* of the cursor's track, if the selection was made from one */
    bool dragging;

    struct list hottest;
    char *hottest_term; /* what they were built for, or NULL if they are out of date */
    enum metric hottest_metric;

    /* From when it was last drawn. */
    struct time_axis axis;
    struct rect tracks_area, hottest_area;
    int gutter, chart_rows;
    struct activity activity;
    struct resource_charts resources;
};

/* timeline_tracks.c */
void timeline_list_tracks(struct timeline *timeline, const struct page_context *context);
/* Gives each idle thread a track of its own. */
void timeline_list_idle(struct timeline *timeline, const struct page_context *context);
const struct track *timeline_current(const struct timeline *timeline);
/* False unless the track is a label's or a timer's. */
bool timeline_instances(const struct track *track, const struct profile *profile,
                        struct instances *instances);
/* What the cursor's track is about, with the selected instance if there is one. */
struct row timeline_subject(const struct timeline *timeline, const struct page_context *context);
/* An open interval ends where the data does. */
struct interval timeline_instance_range(const struct instance *instance,
                                        const struct profile *profile);

/* timeline_draw.c */
/* Fits the axis and the areas to the terminal, the tracks and the window. */
void timeline_lay_out(struct timeline *timeline, const struct page_context *context,
                      struct rect area);
void timeline_draw(struct timeline *timeline, struct page_context *context, struct rect area);
/* The track drawn on that row of the terminal, or the count of tracks. */
size_t timeline_track_at(const struct timeline *timeline, int y);

/* timeline_time.c */
/* Moves the caret, the selection and the window; false for any other action. */
bool timeline_act_on_time(struct timeline *timeline, struct page_context *context,
                          enum action action);
void timeline_put_caret(struct timeline *timeline, struct page_context *context, int64_t time_ns);
/* Selects it, and brings it into sight. */
void timeline_select_instance(struct timeline *timeline, struct page_context *context,
                              size_t index);
void timeline_zoom_to(struct timeline *timeline, const struct profile *profile,
                      struct interval range);
/* By `factor` columns for each one now, keeping `centre_ns` in its place. */
void timeline_zoom(struct timeline *timeline, const struct profile *profile, double factor,
                   int64_t centre_ns);

/* timeline_intervals.c */
/* Steps among a track's intervals or bursts, and edits them; false for any other action. */
bool timeline_act_on_intervals(struct timeline *timeline, struct page_context *context,
                               enum action action);
