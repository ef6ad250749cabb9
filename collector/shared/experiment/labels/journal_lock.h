/* Lets one writer at a time at the journal: by an fcntl lock, or where the file system has none,
 * by a file that stands for one. */
#pragma once

#include <stdbool.h>

struct journal_lock {
    int folder_fd;
    int journal_fd;
    enum { LOCK_NOT_HELD, LOCK_BY_FCNTL, LOCK_BY_FILE } held;
};

enum { JOURNAL_LOCK_PATIENCE_SECONDS = 30 };

/* A failure leaves its cause in errno: ETIMEDOUT if another writer would not let go. */
bool journal_lock_take(struct journal_lock *lock);
void journal_lock_release(struct journal_lock *lock);
