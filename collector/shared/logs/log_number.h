/* Numbers as programs and spreadsheets write them: 1234.5, 1234,5, 1,234.5, 1 234,5, 1.2345e3.
 * They are read exactly. Only a number such as 1,234 can mean two things; the file's other numbers
 * decide, or the user. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum decimal_mark { DECIMAL_UNKNOWN, DECIMAL_POINT, DECIMAL_COMMA };

/* What is known of a file's numbers. */
struct number_style {
    enum decimal_mark stated; /* by the user */
    bool semicolons;          /* separate the cells, as they do where the comma is decimal */
    /* By mark: whether it has been seen where it can only be that. */
    bool seen_as_decimal[3];
    bool seen_grouping[3];
};

enum { NUMBER_MAX_DIGITS = 40 };

struct log_number {
    char digits[NUMBER_MAX_DIGITS]; /* from the first that is not zero */
    int count;
    int whole_count; /* of digits before the decimal mark; it may be negative, or above `count` */
    bool scientific;
};

/* Learns from the number that `text` begins with, if any. */
void log_number_observe(struct number_style *style, const char *text);
/* Reads the number that `*text` begins with and steps over it. */
bool log_number_read(const struct number_style *style, const char **text, struct log_number *number,
                     struct error *error);
/* A shortcut for what machines write: succeeds if all of `text` is digits, perhaps with a point
 * that is sure to be decimal. */
bool log_number_read_plain(const struct number_style *style, const char *text,
                           struct log_number *number);
/* The number times `scale`, rounded down; -1 above QUANTITY_MAX_NS. */
int64_t log_number_scale(const struct log_number *number, int64_t scale);
