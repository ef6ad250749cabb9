/* Inside this folder: the ways to ask a bound filter a question. */
#pragma once

#include "query/binding.h"

enum { EVALUATE_CHUNK = 4096 };
/* As the time of a moment, it makes the terms about time unknown. */
#define EVALUATE_ANY_TIME INT64_MIN

/* Sets bit i of `bits` to whether sample `first + i` passes, for `count` up to EVALUATE_CHUNK.
 * Bits past `count` in the last word are left undefined. */
void evaluate_samples(const struct binding *binding, size_t first, size_t count, uint64_t *bits);

/* In this order, "and" is the lower of two verdicts and "or" the higher. */
enum verdict { VERDICT_NO, VERDICT_UNKNOWN, VERDICT_YES };

/* For one moment of one thread, on no CPU. With `stack` NO_ID, terms about stacks and CPUs are
 * unknown. Sets `*until_ns` to a time before which the verdict stays the same. */
enum verdict evaluate_moment(const struct binding *binding, uint32_t thread, uint32_t stack,
                             int64_t time_ns, int64_t *until_ns);

/* Replaces `times` with the stretches in which anything could pass. */
void evaluate_times(const struct binding *binding, struct interval_set *times);
/* See selection_interval_count. */
size_t evaluate_interval_count(const struct binding *binding, const struct interval_set *times);
