/* Inside this folder: marks the stacks that are inside MPI calls, the threads that make those
 * calls, and the threads that the MPI library runs for itself. */
#pragma once

#include "profile/loader.h"

/* Whether an MPI library is among the objects, so that even work without names needs them. */
bool mpi_is_loaded(const struct profile *profile);
/* Works on what has changed in this refresh, once locations have names. */
void mpi_settle(struct profile *profile);
