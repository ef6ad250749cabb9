/* What a user asks of an import: the options that er_label and the analyzer's prompt share. */
#pragma once

#include "base/options.h"
#include "logs/log_formats.h"
#include "logs/log_number.h"

/* Above those of the commands that use the table. */
enum log_option {
    LOG_OPTION_FIELD = 20,
    LOG_OPTION_PATTERN,
    LOG_OPTION_SHIFT,
    LOG_OPTION_RAW_TEXT,
    LOG_OPTION_DECIMAL,
};

extern const struct option_entry log_settings_options[];

/* Begin zeroed. The strings are borrowed. */
struct log_settings {
    const char *name;    /* the label of every row, or NULL for that in its label field */
    const char *comment; /* for each label, or NULL */
    const char *fields[USER_ROLES]; /* NAME[:UNIT], or NULL */
    const char *pattern;            /* or NULL */
    int64_t shift_ns;
    bool shifted;
    bool raw_text;
    enum decimal_mark decimal;
};

/* Takes the parser's current option, which is one of the table's. */
bool log_settings_take_option(struct log_settings *settings, const struct option_parser *parser,
                              struct error *error);
