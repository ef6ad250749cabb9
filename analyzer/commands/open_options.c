#include "commands/open_options.h"

#include <string.h>

#include "commands/subcommand.h"

enum { FILTER = 1000, INCLUDE, EXCLUDE, PROGRAM, PATHMAP, NATIVE, FETCH_SYMBOLS };

const struct option_entry open_options[] = {
    {FILTER, 'f', "filter", "EXPR", "Keep only what EXPR selects; see hotspan-filter(7)"},
    {INCLUDE, 0, "include", "NAMES", "Keep what lies in any of these labels or timers: A,B"},
    {EXCLUDE, 0, "exclude", "NAMES", "Drop what lies in these labels or timers"},
    {PROGRAM, 0, "program", "BINARY", "The program that wrote a mon.out or gmon.out"},
    {PATHMAP, 0, "pathmap", "FROM=TO", "Look under TO for source that was compiled under FROM"},
    {NATIVE, 0, "native", NULL, "Show the interpreter's own frames around Python and Java frames"},
    {FETCH_SYMBOLS, 0, "fetch-symbols", NULL,
     "Download missing symbols from the distribution's server"},
    {0},
};

static bool add_path_map(struct path_maps *maps, const char *text, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return error_malformed(error, "\"%.200s\" is not of the form FROM=TO", text);
    char *from = memory_substring(text, (size_t)(equals - text));
    path_maps_set(maps, from, equals + 1);
    free(from);
    return true;
}

static bool take_path(struct session_plan *plan, const char *path, struct error *error)
{
    if (plan->path)
        return error_malformed(error,
                               "one experiment at a time: both \"%.200s\" and \"%.200s\" "
                               "were given",
                               plan->path, path);
    plan->path = path;
    return true;
}

bool open_options_take(struct session_plan *plan, struct option_parser *parser, int option,
                       struct error *error)
{
    switch (option) {
    case FILTER:
        filter_state_add(&plan->filter, FILTER_EXPRESSION, parser->value);
        return true;
    case INCLUDE:
    case EXCLUDE:
        return filter_state_add_names(&plan->filter,
                                      option == INCLUDE ? FILTER_INCLUDE : FILTER_EXCLUDE,
                                      parser->value, error) ||
               options_blame(parser, error);
    case PROGRAM:
        plan->program = parser->value;
        return true;
    case NATIVE:
        plan->native = true;
        return true;
    case PATHMAP:
        return add_path_map(&plan->path_maps, parser->value, error) || options_blame(parser, error);
    case FETCH_SYMBOLS:
        return symbolizer_allow_fetching(NULL, error);
    case OPTIONS_OPERAND:
        return take_path(plan, parser->value, error);
    case OPTIONS_REST:
        while (*parser->next)
            if (!take_path(plan, *parser->next++, error))
                return false;
        return true;
    default:
        return false;
    }
}

int open_options_next(struct session_plan *plan, struct option_parser *parser, struct error *error)
{
    for (;;) {
        int option = options_next(parser, error);
        if ((option >= OPTIONS_END && option < FILTER) || subcommand_answers(parser->usage, option))
            return option;
        if (!open_options_take(plan, parser, option, error))
            return OPTIONS_FAILED;
    }
}
