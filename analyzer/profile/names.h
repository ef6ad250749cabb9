/* Inside this folder: gives locations their frames, asking the symbolizer once for each. */
#pragma once

#include "profile/loader.h"

/* Names the locations that are new, and again those of binaries whose symbols have arrived.
 * False if `progress` interrupted it; what is left then shows as unknown. */
bool names_resolve(struct profile *profile, struct progress *progress);
