/* Inside this folder: the lines that `perf script` prints. The parsers cut the line up in place,
 * and the results point into it. They leave a line of another kind unchanged. */
#pragma once

#include "experiment/records.h"

/* -F may leave out any field, and a thread's name may hold spaces and digits. So a heading is read
 * outwards from the field that is easiest to know. */
enum perf_anchor { ANCHOR_TIME, ANCHOR_EVENT, ANCHOR_LINE_END };

struct perf_layout {
    enum perf_anchor anchor;
    bool has_periods; /* needed only without times, where a period looks like a thread's id */
};

/* `[COMM] [[PID/]TID] [[CPU]] [MISC] [DATE CLOCK] [TIME:] [PERIOD] [EVENT:] [REST]` */
struct perf_heading {
    const char *name;
    struct thread_id thread;
    uint16_t cpu;
    int64_t time_ns;
    int64_t period; /* 0 if it is not printed */
    const char *event;
    char *rest;
};

/* `ADDRESS [SYMBOL[+OFFSET]] [(BINARY)]` */
struct perf_frame {
    uint64_t address;
    const char *symbol; /* NULL if unknown */
    const char *binary; /* NULL if it is not printed, as for an inlined frame */
};

bool perf_line_heading(char *line, struct perf_layout layout, struct perf_heading *heading);
/* A line of a call graph. */
bool perf_line_frame(char *line, struct perf_frame *frame);
/* The frame among the other fields in the rest of a heading. */
bool perf_line_inline_frame(char *rest, struct perf_frame *frame);
/* `FILE:LINE`, which follows a frame under -F +srcline. */
bool perf_line_source(char *line, const char **file, uint32_t *number);

/* `cpu_core/cycles/uP` is the event `cycles` with the modifiers `uP`. Both are for the caller to
 * free. */
struct perf_event_name {
    char *base, *modifiers;
};

struct perf_event_name perf_line_event_name(const char *event);
