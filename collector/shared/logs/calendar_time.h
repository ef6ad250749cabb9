/* Dates with a time of day: ISO 8601, and the forms that web servers and spreadsheets put in its
 * place (25/Dec/2026:06:10:00 +0100, 25.12.2026 06:10:00,5, 12/25/2026 6:10:00 AM). */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct calendar_time {
    int64_t wall_ns; /* since 1970 */
    int64_t step_ns; /* what its last digit counts */
    bool local;      /* it named no zone, and was read in that of TZ */
};

/* Whether `text` begins like a date, rather than a number. */
bool calendar_time_is_likely(const char *text);
/* 01/02/2026 is read in the order that puts it within days of `near_ns`, or else refused.
 * With `utc`, a time that names no zone is UTC. */
bool calendar_time_parse(const char *text, int64_t near_ns, bool utc, struct calendar_time *time,
                         struct error *error);
