/* Drawing along a time axis: the rows of the strip and of the timeline. */
#pragma once

#include "tui/terminal/pen.h"
#include "tui/widgets/activity.h"

/* What all tracks on one axis share. */
struct track_frame {
    struct time_axis axis;
    int64_t end_ns;                  /* of the data */
    const struct interval_set *kept; /* the times of which the filter keeps something */
    struct interval range;           /* highlighted */
    struct interval window;          /* underlined, in a chart */
    int caret;                       /* a column, or -1 */
};

/* Row `row`, from the top, of a chart of CPU time `rows` high, on which `peak_ns` is full. */
void track_draw_chart(struct pen pen, const struct track_frame *frame,
                      const struct activity_cell *cells, int64_t peak_ns, enum role role, int row,
                      int rows);
/* A chart one row high of any figures, on which `peak` is full. */
void track_draw_figures(struct pen pen, const struct track_frame *frame, const int64_t *figures,
                        int64_t peak, enum role role);
/* The height is the thread's CPU time, and the colour its state. */
void track_draw_thread(struct pen pen, const struct track_frame *frame,
                       const struct activity_cell *cells);

enum track_mark {
    TRACK_COVERED = 1 << 0,
    TRACK_OPEN_END = 1 << 1,
    TRACK_LAST = 1 << 2, /* what covers it ends in its first half */
    TRACK_EXCLUDED = 1 << 3,
};

/* Adds to `marks`, one for each column, where a label or timer has intervals.
 * Its cost does not grow with the number of a timer's events. */
void track_mark_instances(uint8_t *marks, const struct track_frame *frame,
                          const struct instances *instances);
void track_draw_marks(struct pen pen, const struct track_frame *frame, const uint8_t *marks,
                      struct style style);
void track_draw_instances(struct pen pen, const struct track_frame *frame,
                          const struct instances *instances, struct style style, bool excluded);
/* Round times, each at its column. */
void track_draw_ruler(struct pen pen, const struct track_frame *frame);

/* The index of the first instance that starts at or after `time_ns`. */
size_t track_instance_from(const struct instances *instances, int64_t time_ns);
