/* The text file that makes a folder an experiment: its version, time zero and job. */
#pragma once

#include "experiment/experiment.h"

/* Whether the folder holds metadata of any version. */
bool metadata_exists(int folder_fd);
/* Both work on the experiment's `folder_fd`, `zero` and `job`. */
bool metadata_read(struct experiment *experiment, struct error *error);
bool metadata_write(const struct experiment *experiment, struct error *error);
