/* Inside this folder: the two kinds of line that `perf script` prints. Both parsers cut the line
 * up in place, and the results point into it. */
#pragma once

#include "experiment/records.h"

/* `COMM [PID/]TID [[CPU]] TIME: [PERIOD] [EVENT:] [FRAME]` */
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

/* The line is unchanged if it is not of that kind. */
bool perf_line_heading(char *line, struct perf_heading *heading);
bool perf_line_frame(char *line, struct perf_frame *frame);
