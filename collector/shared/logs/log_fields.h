/* Decides which of a record's fields plays which role: by the format's own names, by what headings
 * such as `Start time (ms)` say, and by the user's --field options, which override both. */
#pragma once

#include "logs/log_formats.h"

enum { FIELD_NAME_BYTES = 64 };

/* How sure the role is. The best fit takes it. */
enum field_fit {
    FIT_NONE,
    FIT_LOOSE,     /* response_time, timestamp */
    FIT_SYNONYM,   /* elapsed */
    FIT_QUALIFIED, /* duration_ms */
    FIT_EXACT,     /* duration */
    FIT_NAMED,     /* by the format */
    FIT_CHOSEN,    /* by the user */
};

struct log_field {
    enum field_fit fit;
    size_t place;
    int64_t unit_ns; /* or 0 */
    bool utc;
    bool rivalled; /* another field fits as well */
    char name[FIELD_NAME_BYTES];
};

struct log_fields {
    struct log_field of[ROLE_COUNT];
    size_t line;
    int score; /* after a failure, how close it came; 0 if there is no complaint worth showing */
};

extern const char *const field_role_names[USER_ROLES];

/* Whether the reader's current names give an interval. `choices` has a NAME[:UNIT] or NULL for each
 * of the user's roles. */
bool log_fields_bind(struct log_fields *fields, struct log_reader *reader,
                     const struct log_format *format, const char *const *choices,
                     struct error *complaint);
/* Refuses a role that two fields claim. */
bool log_fields_check(const struct log_fields *fields, struct error *error);
