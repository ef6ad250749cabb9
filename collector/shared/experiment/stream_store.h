/* One collector's stream inside an experiment: `streams/NAME/` holds numbered parts that, end to
 * end, are the stream, and a `status` file that the collector keeps locked while it lives. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/stream_writer.h"

/* `name` is letters, digits, `-` and `_`, unique in the experiment. With `rolling`, each segment
 * is a part of its own, which stream_store_discard can remove. */
struct stream_store *stream_store_create(const struct experiment *experiment, const char *name,
                                         bool rolling, struct error *error);
void stream_store_destroy(struct stream_store *store);

struct stream_sink stream_store_sink(struct stream_store *store);

/* Removes each finished part for which `unwanted` is true of its stretch (from the stream's zero).
 */
void stream_store_discard(struct stream_store *store,
                          bool (*unwanted)(void *context, int64_t first_ns, int64_t last_ns),
                          void *context);
/* What the parts that remain take up. */
uint64_t stream_store_bytes(const struct stream_store *store);

/* Notes when the recording ended, from the experiment's zero, and releases the lock. */
void stream_store_finish(struct stream_store *store, int64_t end_ns);
