/* A separate program's table is out of reach, but its --help is printed from it. Reading every
 * subcommand's options from that text keeps one way for all. */
#include "app/program_options.h"

#include <string.h>

#include "app/subcommands.h"
#include "base/program.h"

enum { LONGEST_HELP_BYTES = 1 << 16, DEEPEST_OPTION_INDENT = 6 };

static void add_own_help(struct buffer *help, const struct usage *usage)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return;
    options_print_help(usage, stream);
    fclose(stream);
    buffer_add(help, text, length);
    free(text);
}

/* `  -f, --filter EXPR   Keep only...` */
static void take_line(struct program_options *options, char *line)
{
    size_t indent = strspn(line, " ");
    if (!indent || indent > DEEPEST_OPTION_INDENT || line[indent] != '-')
        return;
    char *rest = line + indent;
    char *gap = strstr(rest, "  ");
    if (gap)
        *gap = '\0';
    struct option_entry entry = {0};
    while (rest && !entry.value) {
        const char *word = strsep(&rest, " ");
        if (word[0] != '-')
            entry.value = string_pool_keep(&options->strings, word);
        else if (word[1] == '-')
            entry.name = string_pool_keep(&options->strings, word + 2);
        else
            entry.letter = word[1];
    }
    array_push(options, entry);
}

struct program_options program_options_of(const struct subcommand *subcommand)
{
    struct buffer help = {0};
    if (subcommand->usage)
        add_own_help(&help, subcommand->usage);
    else
        program_read_output(subcommands_program(subcommand), (char *[]){"hotspan", "--help", NULL},
                            LONGEST_HELP_BYTES, &help, &(struct error){0});
    struct program_options options = {0};
    for (char *rest = buffer_text(&help); rest;)
        take_line(&options, strsep(&rest, "\n"));
    buffer_free(&help);
    return options;
}

void program_options_free(struct program_options *options)
{
    string_pool_free(&options->strings);
    array_free(options);
}
