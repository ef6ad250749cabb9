/* What limits the numbers, for the header of every view. */
#pragma once

#include "views/view.h"

#define CAVEAT_ESTIMATED_WAITS "Waiting times are estimates, made by polling the threads."
#define CAVEAT_STACK_TERMS                                                  \
    "The filter's terms about stacks or CPUs do not apply to timer, delta " \
    "and probe events, which pass by their start time and thread alone."

struct caveat {
    char *brief; /* a few words, for a status line: `312 lost` */
    char *text;  /* a sentence, with the remedy; may hold outside text */
    bool grave;  /* something is missing that a recording normally has */
};

struct caveats {
    ARRAY_OF(struct caveat);
};

/* Fills an empty list, gravest first. With `view` NULL, as for any view of functions. */
void caveats_collect(struct caveats *caveats, const struct selection *selection,
                     const struct view *view);
void caveats_free(struct caveats *caveats);
