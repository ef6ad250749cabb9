/* What an er_label command line asks for. */
#pragma once

#include "base/options.h"
#include "experiment/labels/label_command.h"
#include "logs/log_settings.h"

enum label_action {
    ACTION_MARK,
    ACTION_RUN,
    ACTION_IMPORT,
    ACTION_LIST,
    ACTION_DELETE,
    ACTION_RENAME,
    ACTION_HELP,
    ACTION_VERSION,
};

/* The strings are the command line's. */
struct request {
    enum label_action action;
    const char *experiment_path;
    struct label_command command;
    const char *operand;     /* the file to import, or the new name */
    struct log_settings log; /* without the name and the comment */
    char **words;            /* the command to run */
};

extern const struct usage er_label_usage;

/* `request` begins zeroed. Failures are ERROR_MALFORMED. */
bool request_parse(struct request *request, char **arguments, struct error *error);
void request_free(struct request *request);
