/* Turns time-stamp counter readings into CLOCK_MONOTONIC. The kernel steers that clock, so no one
 * rate holds for long: we read both clocks now and then, and interpolate between those anchors.
 * Converted times keep their order, which is what keeps nested timers nested.
 * A zeroed scale is empty and ready. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct tsc_anchor {
    uint64_t ticks;
    int64_t time_ns;
    double ns_per_tick; /* since the anchor before */
};

struct tsc_scale {
    ARRAY(struct tsc_anchor) anchors;
    size_t recent; /* the anchor that ends the stretch last looked up */
};

void tsc_scale_free(struct tsc_scale *scale);

void tsc_scale_add(struct tsc_scale *scale, uint64_t ticks, int64_t time_ns);
/* Adds an anchor for the present, after which all earlier readings can be converted. */
void tsc_scale_add_now(struct tsc_scale *scale);

/* A reading outside the anchors gives the time of the nearest. There must be one. */
int64_t tsc_scale_convert(struct tsc_scale *scale, uint64_t ticks);
