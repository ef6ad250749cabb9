#include "commands/open_options.h"
#include "tui/event_loop.h"
#include "tui/subcommands.h"
#include "tui/terminal/terminal.h"

static const struct usage usage = {
    .program = "hotspan view",
    .synopsis = "[EXP] [OPTIONS]",
    .summary =
        "Explore an experiment on the full screen, following it if it is still being "
        "recorded. EXP defaults to the newest in this folder. On the screen, ? lists the keys.",
    .options = open_options,
    .examples = "hotspan view\n"
                "hotspan view test.1.er --include load --exclude warmup",
};

static bool view(const struct session_plan *plan, struct error *error)
{
    if (!terminal_check(error))
        return error_append(error, "; `hotspan report` prints the same views as text, CSV or JSON");
    bool done = terminal_open(error) && event_loop_run(plan, NULL, NULL, error);
    terminal_close();
    return done;
}

static int run(char **words, struct error *error)
{
    struct session_plan plan = {.fetch_in_background = true};
    struct option_parser parser = {.usage = &usage, .next = words};
    if (open_options_next(&plan, &parser, error) == OPTIONS_END)
        view(&plan, error);
    session_plan_free(&plan);
    return (int)error->kind;
}

const struct subcommand view_subcommand = {"view", "Explore an experiment on the full screen",
                                           &usage, run};
