/* Writes a selection out as an experiment of its own. Times, labels and archived binaries stay as
 * they are. */
#pragma once

#include "query/selection.h"

/* Returns the path of the new experiment, for the caller to free. `progress` may be NULL. */
char *snapshot_write(const struct selection *selection, const struct experiment_plan *plan,
                     struct progress *progress, struct error *error);
