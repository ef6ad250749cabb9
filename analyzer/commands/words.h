/* A typed line as words. Spaces part them, except within [brackets] or quotes. A quote counts at
 * the start of a word or after = or :, and within double quotes a backslash keeps " or \. */
#pragma once

#include "base/buffer.h"

/* `items` ends with NULL, which is not counted. */
struct words {
    ARRAY_OF(char *);
};

#define WORDS_SPACE " \t\r\n"

/* An open quote is ERROR_MALFORMED. The words are the caller's to free, on failure too. */
bool words_split(const char *line, struct words *words, struct error *error);
void words_add(struct words *words, const char *word);
void words_free(struct words *words);

/* With single spaces between them, for the caller to free. `words` ends with NULL. */
char *words_join(char *const *words);
