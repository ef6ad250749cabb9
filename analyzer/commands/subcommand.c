#include "commands/subcommand.h"

#include <errno.h>

bool subcommand_answers(const struct usage *usage, int option)
{
    if (option == OPTIONS_HELP)
        options_print_help(usage, stdout);
    else if (option == OPTIONS_VERSION)
        options_print_version(usage, stdout);
    return option == OPTIONS_HELP || option == OPTIONS_VERSION;
}

bool subcommand_flush_output(struct error *error)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    if (errno != EPIPE && !error->kind)
        error_system(error, errno, "cannot write to standard output");
    clearerr(stdout);
    return false;
}
