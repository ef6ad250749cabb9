#include "er_label/request.h"

enum option_id {
    OPTION_EXPERIMENT = 1,
    OPTION_NAME,
    OPTION_MARKER,
    OPTION_COMMENT,
    OPTION_KEY,
    OPTION_LIST,
    OPTION_DELETE,
    OPTION_RENAME,
    OPTION_IMPORT,
};

#define BIT(id) (1U << (id))

static const struct option_entry options[] = {
    {OPTION_EXPERIMENT, 'o', NULL, "EXP", "The experiment"},
    {OPTION_NAME, 'n', NULL, "NAME", "The label: letters, digits and underscores"},
    {OPTION_MARKER, 't', NULL, "start|stop[=TIME]",
     "Start or stop an interval. TIME counts from the experiment's start (150.25, 75:20, "
     "02:10:05) or from now (@, @+5, @-1:30), and is now if left out"},
    {OPTION_COMMENT, 'C', NULL, "COMMENT", "Add to the label's comment"},
    {OPTION_KEY, 'k', NULL, "KEY", "Pair these markers only with those of the same key"},
    {OPTION_LIST, 0, "list", NULL, "Show the labels, or the one named"},
    {OPTION_DELETE, 0, "delete", NULL, "Delete the label"},
    {OPTION_RENAME, 0, "rename", "NEW", "Rename the label"},
    {OPTION_IMPORT, 0, "import", "FILE",
     "Add the intervals of a log (- is standard input): a load tester's, a server's, a trace, or "
     "a table whose header names two of start, stop and duration"},
    {0},
};

const struct usage er_label_usage = {
    .program = "er_label",
    .synopsis = "-o EXP -n NAME [-t start|stop[=TIME]]... [-C COMMENT]... [-k KEY]\n"
                "-o EXP -n NAME [-C COMMENT]... -- COMMAND...\n"
                "-o EXP [-n NAME] --import FILE [OPTIONS]\n"
                "-o EXP -n NAME --delete | --rename NEW\n"
                "[-o EXP] [-n NAME] --list",
    .summary = "Give names to stretches of an experiment, while it is recorded or afterwards, "
               "so that the analyzer can include or exclude them.",
    .options = options,
    .more_options = log_settings_options,
    .examples = "er_label -o test.1.er -n warmup -t start=0 -t stop=@\n"
                "er_label -o test.1.er -n load -C '50 clients' -- sleep 2\n"
                "er_label -o test.1.er -n request --import access.log\n"
                "hotspan report test.1.er --include load",
};

/* Besides -o and -n, which all take. */
static const struct {
    const char *name;
    unsigned options;
} actions[] = {
    [ACTION_MARK] = {"-t or -C", BIT(OPTION_MARKER) | BIT(OPTION_COMMENT) | BIT(OPTION_KEY)},
    [ACTION_RUN] = {"a COMMAND", BIT(OPTION_COMMENT)},
    [ACTION_IMPORT] = {"--import", BIT(OPTION_IMPORT) | BIT(OPTION_COMMENT)},
    [ACTION_LIST] = {"--list", BIT(OPTION_LIST)},
    [ACTION_DELETE] = {"--delete", BIT(OPTION_DELETE)},
    [ACTION_RENAME] = {"--rename", BIT(OPTION_RENAME)},
};

static bool take_option(struct request *request, const struct option_parser *parser,
                        struct error *error)
{
    switch ((enum option_id)parser->entry->id) {
    case OPTION_EXPERIMENT:
        request->experiment_path = parser->value;
        break;
    case OPTION_NAME:
        request->command.name = parser->value;
        return label_name_check(parser->value, error);
    case OPTION_MARKER:
        return label_command_add_marker(&request->command, parser->value, error) ||
               options_blame(parser, error);
    case OPTION_COMMENT:
        array_push(&request->command.comments, parser->value);
        break;
    case OPTION_KEY:
        request->command.key = parser->value;
        break;
    case OPTION_LIST:
        request->action = ACTION_LIST;
        break;
    case OPTION_DELETE:
        request->action = ACTION_DELETE;
        break;
    case OPTION_RENAME:
        request->action = ACTION_RENAME;
        request->operand = parser->value;
        return label_name_check(parser->value, error);
    case OPTION_IMPORT:
        request->action = ACTION_IMPORT;
        request->operand = parser->value;
        break;
    }
    return true;
}

static bool check_options_fit(const struct request *request, unsigned given, struct error *error)
{
    unsigned allowed = actions[request->action].options | BIT(OPTION_EXPERIMENT) | BIT(OPTION_NAME);
    for (const struct option_entry *entry = options; entry->id; entry++) {
        if (!(given & ~allowed & BIT(entry->id)))
            continue;
        error_malformed(error, "this option cannot go with %s; use two commands",
                        actions[request->action].name);
        return options_blame(&(struct option_parser){.entry = entry}, error);
    }
    for (const struct option_entry *entry = log_settings_options; entry->id; entry++) {
        if (request->action == ACTION_IMPORT || !(given & BIT(entry->id)))
            continue;
        error_malformed(error, "this option needs --import");
        return options_blame(&(struct option_parser){.entry = entry}, error);
    }
    return true;
}

static bool check_request(const struct request *request, unsigned given, struct error *error)
{
    if (!check_options_fit(request, given, error))
        return false;
    if (request->action == ACTION_LIST)
        return true;
    if (!request->experiment_path)
        return error_malformed(error, "name the experiment with -o EXP; see `er_label --help`");
    if (!request->command.name && request->action != ACTION_IMPORT)
        return error_malformed(error, "name the label with -n NAME; see `er_label --help`");
    if (request->action == ACTION_RUN && !*request->words)
        return error_malformed(error, "a command to run must follow --");
    return request->action != ACTION_MARK || label_command_check(&request->command, error);
}

bool request_parse(struct request *request, char **arguments, struct error *error)
{
    struct option_parser parser = {.usage = &er_label_usage, .next = arguments};
    unsigned given = 0;
    int id;
    while ((id = options_next(&parser, error)) > 0) {
        if (given & BIT(id) && id != OPTION_MARKER && id != OPTION_COMMENT &&
            id != LOG_OPTION_FIELD) {
            error_malformed(error, "this option may be given only once");
            return options_blame(&parser, error);
        }
        given |= BIT(id);
        if (id >= LOG_OPTION_FIELD ? !log_settings_take_option(&request->log, &parser, error)
                                   : !take_option(request, &parser, error))
            return false;
    }
    if (id == OPTIONS_HELP || id == OPTIONS_VERSION) {
        request->action = id == OPTIONS_HELP ? ACTION_HELP : ACTION_VERSION;
        return true;
    }
    if (id == OPTIONS_OPERAND)
        return error_malformed(error,
                               "\"%.80s\" belongs to no option; the experiment follows -o, a "
                               "comment of several words needs quotes, and a command follows --",
                               parser.value);
    if (id == OPTIONS_REST) {
        request->action = ACTION_RUN;
        request->words = parser.next;
    }
    return id != OPTIONS_FAILED && check_request(request, given, error);
}

void request_free(struct request *request)
{
    label_command_free(&request->command);
}
