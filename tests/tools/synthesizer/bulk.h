/* Millions of samples over a random call tree, for benchmarks. */
#pragma once

#include "tools/synthesizer/stream.h"

struct bulk_plan {
    int64_t samples, stacks, threads, seed, depth, functions;
};

bool bulk_write(struct synthetic_stream *stream, const struct bulk_plan *plan, struct error *error);
