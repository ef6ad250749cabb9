/* A hold tells a collector under --keep that a label is on its way, and from when. It is a read
 * lock on the byte of `labels.holds` whose offset is that time, so it ends with its process. */
#pragma once

#include "experiment/experiment.h"

#define NOTHING_HELD INT64_MAX

/* The hold lasts until the descriptor is closed, which must follow the storing of the label.
 * Gives -1 if nothing is being recorded, or the file cannot be made or locked. */
int label_hold_take(const struct experiment *experiment, int64_t start_ns);
/* The earliest time that is held, or NOTHING_HELD. Ask before reading the labels. */
int64_t label_hold_earliest_ns(const struct experiment *experiment);
