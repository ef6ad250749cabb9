/* Reduces the text of a request to what like requests have in common, which also keeps the secrets
 * in its values out of the experiment. */
#pragma once

#include "base/buffer.h"

enum text_treatment {
    TEXT_AS_IT_LOOKS, /* as SQL if it begins like a statement, and otherwise as words and URLs */
    TEXT_AS_QUERY,    /* the same, but a URL's bare query is left out */
    TEXT_AS_SQL,
    TEXT_RAW,
};

/* A URL loses its query, fragment and password, and a request line its protocol. A statement loses
 * its comments, and has `?` for each literal. `out` is then cut to 1,000 bytes. */
void log_text_add(struct buffer *out, const char *text, enum text_treatment treatment);
