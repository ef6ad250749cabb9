/* Finds a function in the target's binaries by the name that the views show. An exported name and
 * OBJECT+0xSTART are settled at once. For any other, `hotspan locate` reads the symbols and DWARF
 * in a process of its own, while the recording goes on. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/id_map.h"
#include "sampler/function_locator.h"

/* A zeroed one is ready. */
struct function_finder {
    ARRAY(struct sought_function *) sought;
    struct id_map places; /* by a hash of the name and the binary */
    pid_t helper;         /* 0 while none runs */
    int helper_fd;
    struct buffer reply;
    bool helper_missing;
    bool withholds; /* what is found is reported as pending, so that no breakpoint is set yet */
};

void function_finder_free(struct function_finder *finder);

struct function_locator function_finder_locator(struct function_finder *finder);
/* Takes what the helper has said, and starts it on the next question. It never blocks. */
void function_finder_step(struct function_finder *finder);

/* Looks in a program before it is recorded, and waits for the answer. It fails if the function is
 * only inlined there; one that is absent may be in a library. */
bool function_finder_check(struct function_finder *finder, const char *name, const char *program,
                           struct error *error);
/* Says why a function has not been found, and returns false. */
bool function_finder_explain(const struct function_finder *finder, const char *name,
                             struct error *error);
