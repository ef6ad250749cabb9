/* Finds the intervals of an import that an earlier import of the same log has already stored.
 *
 * Equal intervals prove nothing alone: a busy log with coarse times has many, and so have the logs
 * of two hosts. So they are matched one to one, and a match counts only if the whole of an earlier
 * import agrees with the new one: all of it is matched, as when the log has grown, or all that lies
 * in the time which the new one spans, as when two tails of a log overlap. An import in which
 * nothing is new counts too. */
#pragma once

#include "experiment/labels/label_editor.h"
#include "experiment/labels/label_model.h"

/* Sets the flag of each addition that is stored already. Fails if an earlier import read the same
 * log in another way, with other texts or another shift, since adding it would double it. */
bool label_repeats_find(const struct label_model *model, const struct label_addition *additions,
                        size_t count, bool *repeated, struct error *error);
