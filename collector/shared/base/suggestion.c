#include "base/suggestion.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum { LONGEST_COMPARED = 96 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_COMPARED + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t changed = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, changed);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strnlen(suggestion->typed, LONGEST_COMPARED);
    size_t length = strnlen(candidate, LONGEST_COMPARED);
    size_t allowed = MIN(typed_length / 3 + 1, (size_t)3);
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
    if (distance > allowed || distance >= MAX(typed_length, length)) {
        if (typed_length < 3 || !strcasestr(candidate, suggestion->typed))
            return;
        distance += allowed;
    }
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

bool suggestion_append(const struct suggestion *suggestion, struct error *error)
{
    return suggestion->best && error_append(error, "; did you mean \"%.200s\"?", suggestion->best);
}
