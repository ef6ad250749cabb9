/* How long work tells its caller where it stands, and learns that it should stop. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    /* `total` is 0 when unknown. Returns false to interrupt the work. Called often. */
    bool (*report)(struct progress *progress, const char *task, uint64_t done, uint64_t total);
};

/* `progress` may be NULL. */
static inline bool progress_report(struct progress *progress, const char *task, uint64_t done,
                                   uint64_t total)
{
    return !progress || progress->report(progress, task, done, total);
}

/* A line on standard error, if that is a terminal, once the work has taken half a second. */
struct progress_line {
    struct progress progress;
    int64_t next_ns;
    bool shown;
};

struct progress_line progress_line_begin(void);
void progress_line_end(struct progress_line *line);
