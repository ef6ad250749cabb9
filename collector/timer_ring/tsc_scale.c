#include "timer_ring/tsc_scale.h"

#include "base/clock.h"
#include "base/search.h"
#include "timer_ring/tsc.h"

enum { MAX_ANCHORS = 1 << 15, ATTEMPTS = 4 };

void tsc_scale_free(struct tsc_scale *scale)
{
    array_free(&scale->anchors);
    scale->recent = 0;
}

static double rate_between(const struct tsc_anchor *earlier, const struct tsc_anchor *later)
{
    return (double)(later->time_ns - earlier->time_ns) / (double)(later->ticks - earlier->ticks);
}

/* Drops every other anchor of the older half, which only very long timers still reach. */
static void thin_out(struct tsc_scale *scale)
{
    struct tsc_anchor *anchors = scale->anchors.items;
    size_t kept = 1;
    for (size_t i = 1; i < scale->anchors.count; i++) {
        if (i < MAX_ANCHORS / 2 && i % 2)
            continue;
        anchors[kept] = anchors[i];
        anchors[kept].ns_per_tick = rate_between(&anchors[kept - 1], &anchors[kept]);
        kept++;
    }
    scale->anchors.count = kept;
    scale->recent = 0;
}

void tsc_scale_add(struct tsc_scale *scale, uint64_t ticks, int64_t time_ns)
{
    struct tsc_anchor anchor = {ticks, time_ns};
    /* Some counters tick only every 40 ns. */
    if (scale->anchors.count && ticks == array_last(&scale->anchors)->ticks)
        return;
    /* The counter starts over when some machines wake from sleep. */
    if (scale->anchors.count && ticks < array_last(&scale->anchors)->ticks)
        tsc_scale_free(scale);
    if (scale->anchors.count)
        anchor.ns_per_tick = rate_between(array_last(&scale->anchors), &anchor);
    array_push(&scale->anchors, anchor);
    if (scale->anchors.count == MAX_ANCHORS)
        thin_out(scale);
}

void tsc_scale_add_now(struct tsc_scale *scale)
{
    /* The tightest bracket is the one that no interrupt fell into. */
    uint64_t best_ticks = 0;
    int64_t best_ns = 0, best_width_ns = INT64_MAX;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int64_t before_ns = clock_monotonic_ns();
        uint64_t ticks = tsc_read();
        int64_t width_ns = clock_monotonic_ns() - before_ns;
        if (width_ns < best_width_ns) {
            best_width_ns = width_ns;
            best_ticks = ticks;
            best_ns = before_ns + width_ns / 2;
        }
    }
    tsc_scale_add(scale, best_ticks, best_ns);
}

static size_t first_anchor_from(const struct tsc_scale *scale, uint64_t ticks)
{
    return search_first(i, scale->anchors.count, scale->anchors.items[i].ticks >= ticks);
}

int64_t tsc_scale_convert(struct tsc_scale *scale, uint64_t ticks)
{
    const struct tsc_anchor *anchors = scale->anchors.items;
    size_t end = scale->recent;
    if (!end || ticks <= anchors[end - 1].ticks || ticks > anchors[end].ticks) {
        end = first_anchor_from(scale, ticks);
        if (end == 0)
            return anchors[0].time_ns;
        if (end == scale->anchors.count)
            return anchors[end - 1].time_ns;
        scale->recent = end;
    }
    double since_ns = (double)(ticks - anchors[end - 1].ticks) * anchors[end].ns_per_tick;
    return anchors[end - 1].time_ns + (int64_t)(since_ns + 0.5);
}
