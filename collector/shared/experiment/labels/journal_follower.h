/* Keeps a model in step with the journal's file. A zeroed follower has read nothing. */
#pragma once

#include <sys/stat.h>

#include "experiment/labels/label_model.h"

struct journal_follower {
    struct label_model model;
    struct stat seen;    /* the file when it was last read; zeroed if there was none */
    uint32_t restarts;   /* times that the file was replaced or cut, and the model begun again */
    char last_bytes[16]; /* those before the model's offset, which tell a rewritten file */
};

/* Whether the file is as it was when last read. */
bool journal_follower_is_current(const struct journal_follower *follower,
                                 const struct stat *status);
/* Reads what is new. A failure leaves its cause in errno, and the model sound. */
bool journal_follower_read(struct journal_follower *follower, int fd);
/* For a journal that is gone. */
void journal_follower_restart(struct journal_follower *follower);
