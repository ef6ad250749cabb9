/* Errors as values. A function that can fail returns false (or NULL) and fills the caller's
 * `struct error`; callers add what they know, and only main prints it. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* The values are the exit statuses that the programs end with. */
enum error_kind { ERROR_NONE = 0, ERROR_FAILED = 1, ERROR_MALFORMED = 2 };

struct error {
    enum error_kind kind;
    int system_code;    /* the errno behind it, or 0 */
    char message[2048]; /* the thing, the cause and the remedy; may hold outside text */
};

/* All of these return false, so that a failing path reads `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* For a malformed option, time or filter. */
bool error_malformed(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Ends the message with ": " and the text of `code`. */
bool error_system(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Puts "CONTEXT: " before the message. */
bool error_context(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds text to the end of the message. */
bool error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* For main: prints "PROGRAM: MESSAGE" on standard error and returns the exit status. */
int error_report(const struct error *error, const char *program);
