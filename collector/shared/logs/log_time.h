/* The times and durations in a log's cells, turned into nanoseconds on the experiment's clock. */
#pragma once

#include "logs/log_number.h"

struct log_clock {
    int64_t zero_wall_ns; /* time zero by the wall clock, or 0 if unknown */
    int64_t now_ns;       /* these two count from time zero */
    int64_t end_ns;       /* so far */
    bool ended;
};

/* How one column is to be read. */
struct time_format {
    const struct log_clock *clock;
    const struct number_style *style;
    int64_t unit_ns; /* of a bare number, or 0 if that is not known */
    bool utc;        /* the header says so */
};

struct log_time {
    int64_t ns;
    int64_t
        step_ns;   /* what its last digit counts, up to a second; 0 in the forms that people type */
    bool absolute; /* written as a date or an epoch value */
    bool local;    /* a date that named no zone */
};

/* The shortest name of a unit. */
const char *log_time_unit_name(int64_t unit_ns);
/* Nanoseconds in the unit of that name (`ms`, `Millis`, `seconds`), or 0. */
int64_t log_time_unit(const char *name, size_t length);

bool log_time_parse(const struct time_format *format, const char *text, struct log_time *time,
                    struct error *error);
/* `0.25`, `250ms`, `1m30s`, `1:30`, `PT1.5S`. */
bool log_time_parse_duration(const struct time_format *format, const char *text, int64_t *ns,
                             struct error *error);
