/* Writes an experiment from a description in the language of synthesizer.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/options.h"
#include "tools/synthesizer.h"

enum { OPTION_OUTPUT = 1, OPTION_LIVE };

static const struct option_entry options[] = {
    {OPTION_OUTPUT, 'o', "output", "EXP", "the experiment to write, or - for a bare stream"},
    {OPTION_LIVE, 0, "live", NULL, "begin now, and answer each `flush` with a line of output"},
    {0},
};

static const struct usage usage = {
    .program = "synthesize",
    .synopsis = "-o EXP [--live] [FILE]",
    .summary = "Write an experiment from a description in FILE or on standard input.",
    .options = options,
    .examples = "echo 'run 30ms main;parse' | synthesize -o small.er\n"
                "echo 'bulk samples=10000000 stacks=500000' | synthesize -o large.er",
};

struct request {
    const char *output, *input;
    bool live, help;
};

static bool parse_request(char **words, struct request *request, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    for (int id; (id = options_next(&parser, error)) != OPTIONS_END;) {
        if (id == OPTIONS_FAILED)
            return false;
        if (id == OPTION_OUTPUT)
            request->output = parser.value;
        else if (id == OPTION_LIVE)
            request->live = true;
        else if (id == OPTIONS_OPERAND)
            request->input = parser.value;
        else
            request->help = true;
    }
    return true;
}

static bool read_description(struct synthesizer *synthesizer, bool live, struct error *error)
{
    char *line = NULL;
    size_t capacity = 0;
    while (synthesizer_check(synthesizer, error) && getline(&line, &capacity, stdin) >= 0) {
        synthesizer_add(synthesizer, "%s", line);
        if (live && strcmp(line, "flush\n") == 0 && synthesizer_check(synthesizer, error)) {
            puts("flushed");
            fflush(stdout);
        }
    }
    free(line);
    return synthesizer_finish(synthesizer, error);
}

static bool run(const struct request *request, struct error *error)
{
    if (!request->output)
        return error_malformed(error, "-o EXP is required");
    if (request->input && !freopen(request->input, "r", stdin))
        return error_system(error, errno, "cannot read %s", request->input);
    bool bare = strcmp(request->output, "-") == 0;
    struct synthesizer *synthesizer =
        bare ? synthesizer_create_on_descriptor(STDOUT_FILENO)
             : synthesizer_create(request->output, request->live, error);
    bool written = synthesizer && read_description(synthesizer, request->live && !bare, error);
    synthesizer_destroy(synthesizer);
    return written;
}

int main(int argc, char **argv)
{
    struct error error = {0};
    struct request request = {0};
    if (!parse_request(argv + (argc > 0), &request, &error))
        return error_report(&error, usage.program);
    if (request.help)
        options_print_help(&usage, stdout);
    else if (!run(&request, &error))
        return error_report(&error, usage.program);
    return 0;
}
