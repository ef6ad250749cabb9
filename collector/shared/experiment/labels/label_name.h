/* Names of labels: ASCII letters, digits and underscores, of any length, in any locale alike. */
#pragma once

#include <stdint.h>

#include "base/error.h"

bool label_name_is_valid(const char *name);
/* The same, failing as ERROR_MALFORMED. */
bool label_name_check(const char *name, struct error *error);

/* Both without regard to case. */
bool label_name_equals(const char *name, const char *other);
uint64_t label_name_hash(const char *name);
