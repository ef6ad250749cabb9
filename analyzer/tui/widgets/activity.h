/* What went on in each column of a time axis. Following a recording costs only the new columns.
 * A zeroed activity is empty and ready. */
#pragma once

#include "query/selection.h"

struct time_axis {
    int64_t origin_ns, column_ns;
    int columns;
};

/* About that stretch, with columns that begin at round times. */
struct time_axis time_axis_over(int64_t start_ns, int64_t span_ns, int columns);
/* The whole run across `columns`. While it is recorded there is room to grow into, so that the
 * picture stands still between the rare changes of scale. */
struct time_axis time_axis_whole(const struct profile *profile, int columns);
/* Where a column begins; any column may be asked for. */
int64_t time_axis_time(struct time_axis axis, int column);
/* From -1 for anything earlier to `columns` for anything later. */
int time_axis_column(struct time_axis axis, int64_t time_ns);

struct activity_cell {
    int64_t cpu_ns;         /* whatever the filter says */
    int64_t kept_ns;        /* of that */
    int64_t kept_kernel_ns; /* in a thread's row */
    int64_t mpi_ns;         /* in a thread's row: CPU time and waits inside MPI calls */
    int64_t state_ns[THREAD_BLOCKED + 1]; /* in a thread's row, whatever the filter says */
};

enum { ACTIVITY_ALL, ACTIVITY_FUNCTION, ACTIVITY_GROUP, ACTIVITY_FIRST_THREAD };

struct activity_request {
    struct time_axis axis;
    /* Must change when the selection may keep other samples than it did. */
    uint64_t filter_generation;
    uint32_t function; /* for ACTIVITY_FUNCTION, the time with it on the stack; or NO_ID */
    const uint32_t *threads;
    size_t thread_count;
    const uint32_t *group; /* more threads, whose CPU time shares the row ACTIVITY_GROUP */
    size_t group_count;
};

struct activity {
    struct activity_request request;
    ARRAY(uint32_t) threads, group;
    ARRAY(struct activity_cell) cells;
    uint64_t generation;
    int64_t duration_ns;
};

void activity_update(struct activity *activity, const struct selection *selection,
                     const struct activity_request *request);
void activity_free(struct activity *activity);

/* One cell for each column. */
const struct activity_cell *activity_row(const struct activity *activity, size_t row);
/* The most CPU time in any column of the row. */
int64_t activity_peak_ns(const struct activity *activity, size_t row);
/* The CPU time that fills a chart: the most in any column, but enough that idling looks idle. */
int64_t activity_scale_ns(const struct activity *activity);
