/* Knowing a function, a file or a binary by a list of words, which ends with NULL. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The rest of the name after the first prefix that it has, or NULL if it has none. */
static inline const char *name_after_prefix(const char *name, const char *const prefixes[])
{
    for (; *prefixes; prefixes++)
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return name + strlen(*prefixes);
    return NULL;
}

static inline bool name_has_prefix(const char *name, const char *const prefixes[])
{
    return name_after_prefix(name, prefixes);
}

static inline bool name_mentions(const char *name, const char *const words[])
{
    while (*words && !strstr(name, *words))
        words++;
    return *words;
}
