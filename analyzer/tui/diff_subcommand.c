/* hotspan diff: the diff view of two experiments, on the screen or else as `hotspan report` prints
 * it. */
#include "commands/open_options.h"
#include "commands/words.h"
#include "tui/event_loop.h"
#include "tui/subcommands.h"
#include "tui/terminal/terminal.h"

enum { FORMAT = 1, VIEW_OPTION };

static const struct option_entry options[] = {
    {FORMAT, 0, "format", "text|csv|json", "Print it, even on a terminal"},
    {VIEW_OPTION, 0, "base", "EXPR", "What to keep of BEFORE; by default the same as of AFTER"},
    {VIEW_OPTION + 1, 0, "per", "total|second|interval",
     "Compare totals, or time per second or per interval"},
    {VIEW_OPTION + 2, 0, "metric", "cpu|wall[|NAME]",
     "CPU time, running plus waiting, or another metric"},
    {VIEW_OPTION + 3, 0, "limit", "N", "Only the first N rows; 0 for all"},
    {VIEW_OPTION + 4, 0, "sort", "COLUMN",
     "Sort by a column's title or JSON key; -COLUMN reverses"},
    {0},
};

static const struct usage usage = {
    .program = "hotspan diff",
    .synopsis = "BEFORE AFTER [OPTIONS]",
    .summary = "Show which functions take more or less time in the experiment AFTER than in "
               "BEFORE: on the full screen, or as text where there is no terminal.",
    .options = options,
    .more_options = open_options,
    .examples = "hotspan diff before.er after.er\n"
                "hotspan diff before.er after.er --include load --format json",
};

struct diff_request {
    struct session_plan plan; /* for AFTER */
    const char *before;
    struct words command; /* for the screen */
    struct words report;  /* the same, for `hotspan report` */
    bool prints;
};

static void add_option(struct words *words, const char *name, const char *value)
{
    char *word = memory_format("--%s%s%s", name, value ? "=" : "", value ? value : "");
    words_add(words, word);
    free(word);
}

static bool take(struct diff_request *request, struct option_parser *parser, int option,
                 struct error *error)
{
    if (option == OPTIONS_REST && !request->before && *parser->next)
        request->before = *parser->next++;
    if (option == OPTIONS_OPERAND && !request->before) {
        request->before = parser->value;
        return true;
    }
    bool is_own = option >= FORMAT && option <= (int)COUNT_OF(options);
    if (option > 0)
        add_option(&request->report, parser->entry->name,
                   parser->entry->value ? parser->value : NULL);
    if (is_own)
        add_option(&request->command, parser->entry->name, parser->value);
    request->prints |= option == FORMAT;
    return is_own || open_options_take(&request->plan, parser, option, error);
}

static void show(struct diff_request *request, struct error *error)
{
    struct error no_terminal;
    if (!request->plan.path) {
        error_malformed(error, "name two experiments, as in `hotspan diff before.er after.er`");
    } else if (request->prints || !terminal_check(&no_terminal)) {
        add_option(&request->report, "view", "diff");
        add_option(&request->report, "base-experiment", request->before);
        words_add(&request->report, "--");
        words_add(&request->report, request->plan.path);
        report_run(usage.program, request->report.items, error);
    } else {
        add_option(&request->command, "base-experiment", request->before);
        if (terminal_open(error))
            event_loop_run(&request->plan, NULL, (const char *const *)request->command.items,
                           error);
        terminal_close();
    }
}

static int run(char **words, struct error *error)
{
    struct diff_request request = {.plan.fetch_in_background = true};
    struct option_parser parser = {.usage = &usage, .next = words};
    words_add(&request.command, "diff");
    int option;
    while ((option = options_next(&parser, error)) != OPTIONS_END)
        if (subcommand_answers(&usage, option) || !take(&request, &parser, option, error))
            break;
    if (option == OPTIONS_END)
        show(&request, error);
    session_plan_free(&request.plan);
    words_free(&request.command);
    words_free(&request.report);
    return (int)error->kind;
}

const struct subcommand diff_subcommand = {"diff", "Compare two experiments", &usage, run};
