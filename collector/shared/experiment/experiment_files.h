/* Copies of files inside an experiment: archived binaries, and what a snapshot takes along. */
#pragma once

#include "experiment/experiment.h"

/* Opens a regular file of an experiment for reading, never through a link. Gives -1 and errno. */
int experiment_files_open(int folder_fd, const char *name);

/* Copies all of `fd` to a new file of the experiment. */
bool experiment_files_add(const struct experiment *experiment, const char *name, int fd,
                          struct error *error);
/* The same, as the archived copy of `object`; one that is there already stays. */
bool experiment_files_archive(const struct experiment *experiment,
                              const struct object_record *object, int fd, struct error *error);
