/* Downloads from the servers in DEBUGINFOD_URLS, on a thread of their own, one after another.
 * libdebuginfod is loaded when the first is asked for. */
#pragma once

#include "symbols/elf_file.h"

enum fetch_kind { FETCH_DEBUG_FILE, FETCH_BINARY };

struct fetch {
    struct build_id build_id;
    enum fetch_kind kind;
    void *owner;
    /* Once it is done: */
    char *path;          /* in debuginfod's cache, for the caller to free; or NULL */
    const char *outcome; /* why there is no path */
};

/* Whether DEBUGINFOD_URLS names a server. */
bool debuginfod_is_wanted(void);

/* Its downloads have HOTSPAN_FETCH_TIMEOUT between them. */
struct fetcher *fetcher_create(void);
/* Ends a download that is under way. */
void fetcher_destroy(struct fetcher *fetcher);

void fetcher_request(struct fetcher *fetcher, const struct fetch *fetch);
/* Takes a download that is done, waiting up to `wait_ns` for one. */
bool fetcher_take(struct fetcher *fetcher, int64_t wait_ns, struct fetch *fetch);
/* Ends this download and all later ones, which are then taken as failed. */
void fetcher_cancel(struct fetcher *fetcher, const char *outcome);

struct fetch_progress {
    size_t untaken; /* downloads */
    uint64_t done_bytes, total_bytes;
};

struct fetch_progress fetcher_progress(struct fetcher *fetcher);
