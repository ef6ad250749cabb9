/* An experiment as one file: a tar archive of its folder, compressed with zstd. */
#pragma once

#include "experiment/experiment.h"

#define SNAPSHOT_TAR_SUFFIX ".tar.zst"

bool snapshot_tar_is_named(const char *path);
/* Whether a file holds such an archive, of anything. */
bool snapshot_tar_recognises(int fd);

/* Writes the experiment to its `path`. A file there is replaced once the new one is whole. */
bool snapshot_tar_pack(const struct experiment *experiment, struct error *error);
/* Fills an experiment that is created and not yet published, and sets its time zero. */
bool snapshot_tar_unpack(int fd, const char *name, struct experiment *experiment,
                         struct error *error);
