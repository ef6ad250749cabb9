/* Times, durations, sizes and counts as users type and read them. Parsing is exact (no floating
 * point), takes the whole string, and fails as ERROR_MALFORMED. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* About 146 years. Any two accepted times can be added without overflow. */
#define QUANTITY_MAX_NS (INT64_MAX / 2)

/* `150.25`, `75:20` or `02:10:05.5`. Decimals past the ninth are dropped. */
bool quantity_parse_time(const char *text, int64_t *ns, struct error *error);
/* A time as above, or a number with one of the units ns, us, ms, s, m, min, h, d. */
bool quantity_parse_duration(const char *text, int64_t *ns, struct error *error);
/* Bytes, or a number with K, M, G or T (powers of 1024; `B` or `iB` may follow). */
bool quantity_parse_size(const char *text, int64_t *bytes, struct error *error);
bool quantity_parse_integer(const char *text, int64_t lowest, int64_t highest, int64_t *value,
                            struct error *error);

/* Returned by value, so that `quantity_time(ns).text` can stand in an argument list. */
struct quantity_text {
    char text[40];
};

/* `02:30`, `02:30.250`, `01:15:20`: decimals in threes, as many as the value needs. */
struct quantity_text quantity_time(int64_t ns);
/* Likewise, cut to milliseconds unless it takes more to tell apart times `precision_ns` apart. */
struct quantity_text quantity_time_to(int64_t ns, int64_t precision_ns);
/* Three significant digits: `850 ns`, `12.3 ms`, `4.00 s`. */
struct quantity_text quantity_duration(int64_t ns);
/* `512 B`, `1.50 MiB` */
struct quantity_text quantity_size(int64_t bytes);
/* `26,380` */
struct quantity_text quantity_count(int64_t count);
