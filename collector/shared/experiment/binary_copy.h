/* Copies of binaries and debug files under an experiment's `binaries/`. A small file is copied
 * whole, and a large one as an excerpt. A copy appears in one step, and is no more widely readable
 * than the original. Failures leave the cause in errno: ETXTBSY if the original changed meanwhile,
 * and EDQUOT if a claim was refused. */
#pragma once

#include "experiment/experiment.h"

enum binary_copy_extent {
    COPY_SAMPLED_CODE, /* an excerpt has the functions that are added to it */
    COPY_ALL_CODE,
    COPY_EXACTLY, /* no excerpt is made, as for a file that is a copy already */
};

struct binary_copy_plan {
    const char *name; /* see experiment_archive_key */
    const char *path; /* of the original, or NULL if only its own mode says who may read it */
    int fd;
    enum binary_copy_extent extent;
    /* May be NULL. Asked before bytes are written, and told with a negative count of those removed.
     */
    bool (*claim)(void *context, int64_t bytes);
    void *context;
};

/* A copy that is there already stays. The plan's descriptor remains the caller's. */
struct binary_copy *binary_copy_create(const struct experiment *experiment,
                                       const struct binary_copy_plan *plan);
/* Flushes, and returns whether all that was added is stored. */
bool binary_copy_close(struct binary_copy *copy);

/* If not, the two calls below do nothing. */
bool binary_copy_takes_functions(const struct binary_copy *copy);
/* The function that holds one of the file's own virtual addresses. */
void binary_copy_add_function(struct binary_copy *copy, uint64_t address);
void binary_copy_flush(struct binary_copy *copy);
