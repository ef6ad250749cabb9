/* --keep: which of a recording's parts may go. */
#pragma once

#include "experiment/labels/label_reader.h"
#include "experiment/stream_store.h"

struct stretch {
    int64_t start_ns;
    int64_t stop_ns;
};

struct retention {
    int64_t keep_ns;
    int64_t offset_ns; /* of the stream's zero from the experiment's */
    const struct experiment *experiment;
    struct label_reader *reader;
    uint64_t generation;
    ARRAY(struct stretch) labelled; /* in order and apart */
    int64_t horizon_ns;
};

/* How long a segment may last, so that little more than `keep_ns` stays on disk. */
int64_t retention_segment_ns(int64_t keep_ns);

void retention_free(struct retention *retention);
/* Removes the parts that ended over `keep_ns` before `now_ns` (from the stream's zero) and touch no
 * label or hold. While the labels cannot be read, it removes nothing. */
bool retention_apply(struct retention *retention, struct stream_store *store, int64_t now_ns,
                     struct error *error);
