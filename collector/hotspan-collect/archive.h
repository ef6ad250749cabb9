/* Copies sampled binaries into the experiment, on a thread of its own so that sampling goes on.
 * That thread learns from the stream's own blocks which functions of a large binary to keep. */
#pragma once

#include "cli/record_options.h"
#include "experiment/experiment.h"
#include "hotspan-collect/owner.h"

/* With `shared`, other collectors use the copies too. The arguments must outlive the archive. */
struct archive *archive_create(const struct experiment *experiment, const struct owner *owner,
                               const struct record_request *request, bool shared);
/* Waits for the copies that are under way. */
void archive_destroy(struct archive *archive);

/* A target_binary_visitor. */
void archive_offer(void *archive, const struct object_record *object, int fd);
/* Takes each block of the stream, in order. */
void archive_follow(struct archive *archive, const void *block, size_t length);
/* Tells how much of --max-size is taken by everything else. */
void archive_leave_room(struct archive *archive, int64_t other_bytes);
/* The size of the copies so far. */
int64_t archive_bytes(const struct archive *archive);

/* Waits for the copies. Fails with the first binary that was left out, and why. */
bool archive_finish(struct archive *archive, struct error *error);

struct archive_summary {
    size_t count;
    const char *largest_path;
    int64_t largest_bytes;
};

/* Once it is finished. */
struct archive_summary archive_summarize(const struct archive *archive);
