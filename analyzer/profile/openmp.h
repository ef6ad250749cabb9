/* Inside this folder: rewrites the stacks of OpenMP programs to read as their source does.
 *
 *     main;solve;GOMP_parallel;REGION            main;solve;REGION
 *     clone;start_thread;libgomp;REGION          main;solve;REGION, if the master is there just
 * then clone;start_thread;libgomp;futex           main;solve;REGION;[omp wait], or [omp wait]
 *
 * With `native` the runtime's frames stay, and a worker's follow a frame `[omp worker]`. A snapshot
 * stores them so, and they are rewritten again when it is read. */
#pragma once

#include "profile/loader.h"

/* Whether an OpenMP runtime is among the objects, so that even work without names needs them. */
bool openmp_is_loaded(const struct profile *profile);
/* Works on what has changed in this refresh, once locations have names. Returns whether there is
 * any OpenMP, in which case there may be new locations to name. */
bool openmp_settle(struct profile *profile);
void openmp_free(struct profile *profile);
