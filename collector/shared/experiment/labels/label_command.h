/* One labelling command as a user types it: `-n NAME -t start=@-5 -C TEXT -k KEY`.
 * Failures are ERROR_MALFORMED. */
#pragma once

#include "experiment/labels/label_set.h"

/* `@` is resolved only when the edit is stored, so that the order of entry agrees with time. */
struct label_time {
    int64_t ns; /* from time zero, or from now */
    bool from_now;
};

/* `150.25`, `75:20`, `02:10:05`, `@`, `@+T` or `@-T`. */
bool label_time_parse(const char *text, struct label_time *time, struct error *error);

struct label_marker {
    struct label_time time;
    bool stops;
    bool bare; /* written without `=TIME` */
};

/* Begin zeroed. The strings are borrowed; add comments with array_push. */
struct label_command {
    const char *name;
    const char *key; /* or NULL */
    ARRAY(struct label_marker) markers;
    ARRAY(const char *) comments;
};

/* Takes the value of a `-t`: `start`, `stop`, `start=TIME` or `stop=TIME`. */
bool label_command_add_marker(struct label_command *command, const char *text, struct error *error);
/* The rules that concern the command as a whole. Storing a command checks them too. */
bool label_command_check(const struct label_command *command, struct error *error);
void label_command_free(struct label_command *command);
