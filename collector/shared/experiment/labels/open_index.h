/* A hash table on disk of the starts that are open, so that a marker out of sequence gets its
 * warning without a reading of the whole journal. It decides nothing else: every marker is stored,
 * and readers pair them. It counts only while it bears the journal's stamp, and is built again
 * whenever it does not. Use it under the journal's lock. */
#pragma once

#include "experiment/labels/journal_file.h"
#include "experiment/labels/label_model.h"

#define NOT_OPEN INT64_C(-1)

struct open_index {
    int fd; /* -1 while there is none; all calls then do nothing, or fail */
    uint64_t capacity;
    uint64_t used; /* places that are not empty, those of stopped starts included */
};

/* Fails unless the index is in step with the journal. */
bool open_index_open(struct open_index *index, const struct journal_file *journal);
void open_index_build(struct open_index *index, const struct journal_file *journal,
                      const struct label_model *model);
void open_index_close(struct open_index *index);

/* Gives the time of the open start, or NOT_OPEN. Fails, and closes the index, if it is damaged. */
bool open_index_get(struct open_index *index, const char *name, const char *key, int64_t *start_ns);
/* These two follow an append, in this order: a writer killed between them leaves the old stamp. */
void open_index_put(struct open_index *index, const char *name, const char *key, int64_t start_ns);
void open_index_stamp(const struct open_index *index, const struct journal_file *journal);
