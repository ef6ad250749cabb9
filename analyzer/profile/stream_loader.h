/* Inside this folder: follows one stream, chooses which segments to read, and keeps account of
 * what damage has cost. */
#pragma once

#include "profile/loader.h"

/* Takes over the reader. The stream joins the profile's `streams` once it has a block. */
struct stream_loader *stream_loader_create(struct stream_reader *reader);
void stream_loader_destroy(struct stream_loader *loader);

/* Adds what is new to the profile, and sets `*changed` if there was any. */
bool stream_loader_catch_up(struct stream_loader *loader, struct profile *profile, bool *changed,
                            struct progress *progress, struct error *error);

struct stream_account {
    bool recording;
    bool ended;       /* its last block was read */
    bool cut_short;   /* ... and says so */
    uint64_t samples; /* read or skipped */
    uint64_t counters[COUNTER_COUNT];
    uint64_t found_bytes, discarded_bytes; /* the second were found, and then dropped by --keep */
    uint64_t damaged_places;
    uint64_t missing_samples;
    uint64_t stackless_samples;
    uint64_t nameless_events;
    int64_t sequel_offset; /* where another stream begins after this one's end, or 0 */
};

struct stream_account stream_loader_account(const struct stream_loader *loader);
