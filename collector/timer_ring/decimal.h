/* Numbers as text where printf may not be called: in signal handlers, and just after a fork. */
#pragma once

#include <stdint.h>

/* Writes up to 20 digits and a terminator, and returns the terminator's place. */
static inline char *decimal_put(char *text, uint64_t value)
{
    char *end = text + 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        end++;
    *end = '\0';
    for (char *digit = end; digit > text; value /= 10)
        *--digit = (char)('0' + value % 10);
    return end;
}
