/* hotspan: picks the subcommand, and is the one place where failures are printed. */
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "app/completion.h"
#include "app/locate.h"
#include "app/subcommands.h"

static void print_help(FILE *out)
{
    fputs("Usage:\n  hotspan COMMAND [OPTIONS]\n\n"
          "Record a program, give names to stretches of its run, and see where the time\n"
          "went inside or outside them. It needs no root and no rebuild.\n\nCommands:\n",
          out);
    for (const struct subcommand *const *subcommand = subcommands; *subcommand; subcommand++)
        fprintf(out, "  %-10s%s\n", (*subcommand)->name, (*subcommand)->summary);
    fputs("\nOptions:\n"
          "  -h, --help     Show this help; each command has its own\n"
          "      --version  Show the version\n"
          "\nExamples:\n"
          "  hotspan record -- ./server\n"
          "  hotspan view\n"
          "  hotspan top -p 4312\n",
          out);
}

/* A standard descriptor that is closed would go to the next file opened, and results into that.
 * Opened the wrong way round, it goes on failing as a closed one does. */
static void hold_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

static int run_subcommand(const char *name, char **words, char *program, size_t program_bytes,
                          struct error *error)
{
    const struct subcommand *subcommand = subcommands_find(name, error);
    if (!subcommand)
        return ERROR_MALFORMED;
    snprintf(program, program_bytes, "hotspan %s", subcommand->name);
    return subcommand->run(words, error);
}

static int dispatch(char **words, char *program, size_t program_bytes, struct error *error)
{
    static const struct usage usage = {.program = "hotspan"};
    struct option_parser parser = {.usage = &usage, .next = words};
    int option = options_next(&parser, error);
    bool asks_help = option == OPTIONS_OPERAND && strcmp(parser.value, "help") == 0;
    if (asks_help && *parser.next)
        return run_subcommand(*parser.next, (char *[]){"--help", NULL}, program, program_bytes,
                              error);
    if (asks_help || option == OPTIONS_HELP) {
        print_help(stdout);
        return 0;
    }
    if (option == OPTIONS_OPERAND && strcmp(parser.value, "complete") == 0) {
        completion_print(parser.next, stdout);
        return 0;
    }
    if (option == OPTIONS_OPERAND && strcmp(parser.value, "locate") == 0) {
        locate_print(parser.next, stdout);
        return 0;
    }
    if (option == OPTIONS_OPERAND)
        return run_subcommand(parser.value, parser.next, program, program_bytes, error);
    if (subcommand_answers(&usage, option))
        return 0;
    if (option != OPTIONS_FAILED)
        print_help(stderr);
    return ERROR_MALFORMED;
}

int main(int argc, char **argv)
{
    char program[32] = "hotspan";
    struct error error = {0};
    hold_standard_descriptors();
    setlocale(LC_CTYPE, "");
    int status = dispatch(argv + (argc > 0), program, sizeof program, &error);
    subcommand_flush_output(&error);
    return error.kind ? error_report(&error, program) : status;
}
