/* Follows an experiment's label journal, reading only what is new. It never writes. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/labels/label_set.h"

/* The experiment must outlive the reader. An absent journal is an empty one. */
struct label_reader *label_reader_create(const struct experiment *experiment);
void label_reader_destroy(struct label_reader *reader);

/* Catches up with the journal. Pointers into the set last until its generation changes. */
bool label_reader_refresh(struct label_reader *reader, struct error *error);
const struct label_set *label_reader_labels(const struct label_reader *reader);
/* Records that were damaged and left out. A torn last record is not one. */
size_t label_reader_damaged(const struct label_reader *reader);
