/* "Did you mean": the closest of the names offered to a mistyped one.
 *
 *     struct suggestion suggestion = {.typed = name};
 *     suggestion_offer(&suggestion, candidate);   (for each)
 *     error_set(error, "no label \"%s\"", name);
 *     return suggestion_append(&suggestion, error); */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct suggestion {
    const char *typed;
    const char *best; /* borrowed; NULL while nothing is close */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
/* Adds `; did you mean "BEST"?` if something was close. Returns false. */
bool suggestion_append(const struct suggestion *suggestion, struct error *error);
