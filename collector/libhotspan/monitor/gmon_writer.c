#include "libhotspan/monitor/gmon_writer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "experiment/gmon_format.h"

/* gprof rounds each bin's bounds to these units, but not the width that it divides by. That
 * distorts narrow bins of a fractional width, so those are written as a bin for each unit. */
enum { UNIT_BYTES = 2, WIDE_ENOUGH_UNITS = 256 };

struct bins {
    uint64_t *counts;
    uint32_t count;
};

static void spread_over_units(const struct histogram *histogram, size_t index, uint64_t *units)
{
    uint64_t samples = histogram_read(histogram, index);
    uint64_t first = histogram_offset_of(histogram, index);
    uint64_t width = histogram_offset_of(histogram, index + 1) - first;
    uint64_t placed = 0;
    for (uint64_t byte = 0; samples && byte < width; byte++) {
        uint64_t due = (samples * (byte + 1) + width / 2) / width;
        units[(first + byte) / UNIT_BYTES] += due - placed;
        placed = due;
    }
}

static struct bins make_bins(const struct histogram *histogram)
{
    size_t units = (histogram->high - histogram->low) / UNIT_BYTES;
    bool as_it_is = units % histogram->count == 0 || units / histogram->count >= WIDE_ENOUGH_UNITS;
    struct bins bins = {.count = (uint32_t)(as_it_is ? histogram->count : units)};
    bins.counts = calloc(bins.count, sizeof *bins.counts);
    for (size_t i = 0; bins.counts && i < histogram->count; i++) {
        if (as_it_is)
            bins.counts[i] = histogram_read(histogram, i);
        else
            spread_over_units(histogram, i, bins.counts);
    }
    return bins;
}

/* Writes what fits in 16 bits and takes it off the bins. Returns whether more is left. */
static bool write_record(FILE *file, const struct histogram *histogram, struct bins bins,
                         uint32_t samples_per_second)
{
    struct {
        uintptr_t low, high;
        uint32_t count, rate;
        char dimension[15], abbreviation;
    } header = {histogram->low - histogram->load_bias,
                histogram->high - histogram->load_bias,
                bins.count,
                samples_per_second,
                "seconds",
                's'};
    _Static_assert(sizeof header == 2 * sizeof(void *) + 24, "it has no padding");
    putc(GMON_TAG_TIME_HIST, file);
    fwrite(&header, sizeof header, 1, file);
    bool more = false;
    for (uint32_t i = 0; i < bins.count; i++) {
        uint16_t part = (uint16_t)MIN(bins.counts[i], UINT16_MAX);
        fwrite_unlocked(&part, sizeof part, 1, file);
        bins.counts[i] -= part;
        more |= bins.counts[i] != 0;
    }
    return more;
}

bool gmon_write(FILE *file, const struct histogram *histogram, uint32_t samples_per_second)
{
    struct bins bins = make_bins(histogram);
    if (!bins.counts)
        return false;
    const uint32_t version = GMON_VERSION;
    fputs(GMON_MAGIC, file);
    fwrite(&version, sizeof version, 1, file);
    /* In the header's spare bytes, which gprof ignores. */
    fwrite(histogram->build_id, sizeof histogram->build_id, 1, file);
    while (write_record(file, histogram, bins, samples_per_second) && !ferror(file))
        continue;
    free(bins.counts);
    return !ferror(file);
}
