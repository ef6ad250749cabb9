/* Copies sampled binaries into the experiment, on a thread of its own so that sampling goes on. */
#pragma once

#include "cli/record_options.h"
#include "experiment/experiment.h"
#include "hotspan-collect/owner.h"

/* Copies stop short of `limit_bytes` in all, unless that is 0. The experiment and the owner must
 * outlive the archive. */
struct archive *archive_create(const struct experiment *experiment, const struct owner *owner,
                               enum archive_choice choice, int64_t limit_bytes);
/* Waits for the copies that are under way. */
void archive_destroy(struct archive *archive);

/* A target_binary_visitor. */
void archive_offer(void *archive, const struct object_record *object, int fd);
/* The size of the copies that are made or promised. */
int64_t archive_bytes(const struct archive *archive);
/* Waits for the copies. Fails with the first binary that was left out, and why. */
bool archive_finish(struct archive *archive, struct error *error);
