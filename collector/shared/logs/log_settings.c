#include "logs/log_settings.h"

#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "logs/log_fields.h"

#define MAX_SHIFT_NS (NS_PER_SECOND * 86400 * 366 * 50)

const struct option_entry log_settings_options[] = {
    {LOG_OPTION_FIELD, 0, "field", "ROLE=NAME[:UNIT]",
     "Take a log's start, stop, duration, label, comment, text, pid or tid from this heading, "
     "column number or dotted JSON path"},
    {LOG_OPTION_PATTERN, 0, "pattern", "REGEX",
     "Read the lines that this PCRE2 expression matches; its named groups are the roles"},
    {LOG_OPTION_SHIFT, 0, "shift", "TIME", "Add this, which may be negative, to the log's times"},
    {LOG_OPTION_RAW_TEXT, 0, "raw-text", NULL, "Keep the queries of URLs and the literals of SQL"},
    {LOG_OPTION_DECIMAL, 0, "decimal", "point|comma",
     "The decimal mark of a log that leaves it in doubt"},
    {0},
};

static bool take_field(struct log_settings *settings, const char *value, struct error *error)
{
    size_t length = strcspn(value, "=");
    for (enum field_role role = 0; value[length] && value[length + 1] && role < USER_ROLES;
         role++) {
        if (strncmp(value, field_role_names[role], length) != 0 || field_role_names[role][length])
            continue;
        if (settings->fields[role])
            return error_malformed(error, "%s is given twice", field_role_names[role]);
        settings->fields[role] = value + length + 1;
        return true;
    }
    return error_malformed(
        error,
        "\"%.80s\" is not ROLE=NAME, where ROLE is start, stop, duration, label, "
        "comment, text, pid or tid",
        value);
}

static bool take_shift(struct log_settings *settings, const char *value, struct error *error)
{
    int64_t ns;
    if (!quantity_parse_duration(value + (*value == '-' || *value == '+'), &ns, error))
        return false;
    settings->shift_ns = *value == '-' ? -ns : ns;
    settings->shifted = true;
    return ns <= MAX_SHIFT_NS || error_malformed(error, "it may be at most 50 years");
}

bool log_settings_take_option(struct log_settings *settings, const struct option_parser *parser,
                              struct error *error)
{
    switch ((enum log_option)parser->entry->id) {
    case LOG_OPTION_FIELD:
        return take_field(settings, parser->value, error) || options_blame(parser, error);
    case LOG_OPTION_SHIFT:
        return take_shift(settings, parser->value, error) || options_blame(parser, error);
    case LOG_OPTION_PATTERN:
        settings->pattern = parser->value;
        break;
    case LOG_OPTION_RAW_TEXT:
        settings->raw_text = true;
        break;
    case LOG_OPTION_DECIMAL: {
        int choice = options_choice(parser, error);
        settings->decimal = choice ? DECIMAL_COMMA : DECIMAL_POINT;
        return choice >= 0;
    }
    }
    return true;
}
