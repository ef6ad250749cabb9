/* The caller's counters, spread evenly over a range of the program's text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct histogram {
    uintptr_t low, high;  /* both even */
    uintptr_t load_bias;  /* what the program's addresses were moved by */
    uint8_t build_id[12]; /* how the program's begins, or zeros */
    volatile void *counters;
    size_t count;
    uint32_t highest_count; /* counters saturate here; it also tells their width */
};

/* Sets the range to the part of [low, high) that is the program's text. False if there is none. */
bool histogram_set_range(struct histogram *histogram, uintptr_t low, uintptr_t high);

/* Safe on any thread, and in a signal handler. */
void histogram_add(const struct histogram *histogram, uintptr_t pc, uint32_t samples);

/* A negative counter reads as 0. */
uint32_t histogram_read(const struct histogram *histogram, size_t index);
/* Where counter `index` begins, in bytes from `low`. */
uint64_t histogram_offset_of(const struct histogram *histogram, size_t index);
