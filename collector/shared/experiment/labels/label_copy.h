/* Gives a new experiment the labels of another as they stand, without the journal's history. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/labels/label_set.h"

/* `with_texts` is whether intervals keep their URLs, statements and the like. */
bool label_copy(const struct label_set *labels, bool with_texts, const struct experiment *copy,
                struct error *error);
