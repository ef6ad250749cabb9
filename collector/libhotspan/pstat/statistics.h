/* The figures that pstat can keep for a timer, and how they are read from the system. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum statistic {
    STATISTIC_WALL,
    STATISTIC_CPU,
    STATISTIC_USER,
    STATISTIC_SYSTEM,
    STATISTIC_MINOR_FAULTS,
    STATISTIC_MAJOR_FAULTS,
    STATISTIC_VOLUNTARY_SWITCHES,
    STATISTIC_INVOLUNTARY_SWITCHES,
    STATISTIC_BYTES_READ,
    STATISTIC_BYTES_WRITTEN,
    STATISTIC_PEAK_MEMORY,
    STATISTIC_COUNT,
};

struct statistic_kind {
    const char *name;
    int group;
    bool is_time; /* kept in nanoseconds, and shown in seconds */
};

extern const struct statistic_kind STATISTIC_KINDS[STATISTIC_COUNT];

struct statistics {
    int64_t values[STATISTIC_COUNT];
};

/* The groups that a `functions` argument asks for. */
int statistics_groups(int functions);
/* Fills in at least `groups`, and returns those of them that could be read. */
int statistics_read(int groups, struct statistics *now);
