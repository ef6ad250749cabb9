/* A separate program's table is out of reach, but its --help is printed from it. Reading every
 * subcommand's options from that text keeps one way for all. */
#include "app/program_options.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/subcommands.h"
#include "base/file.h"

enum { LONGEST_HELP_BYTES = 1 << 16, DEEPEST_OPTION_INDENT = 6 };

static void add_program_help(struct buffer *help, const char *name)
{
    char *path = subcommand_find_program(name, &(struct error){0});
    int ends[2];
    if (path && pipe2(ends, O_CLOEXEC) == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        pid_t child;
        int failure =
            posix_spawn(&child, path, &actions, NULL, (char *[]){path, "--help", NULL}, environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        file_read_all(ends[0], LONGEST_HELP_BYTES, help);
        close(ends[0]);
        if (!failure)
            waitpid(child, NULL, 0);
    }
    free(path);
}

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
        add_program_help(&help, subcommands_program(subcommand));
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
