/* hotspan shell */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <readline/readline.h>

#include "base/quantity.h"
#include "base/text.h"
#include "commands/command.h"
#include "commands/open_options.h"
#include "commands/printing.h"
#include "commands/prompt.h"
#include "commands/subcommand.h"

enum { LONGEST_LINE_BYTES = 1 << 20 };

static const struct usage usage = {
    .program = "hotspan shell",
    .synopsis = "[EXP] [OPTIONS]",
    .summary = "Run the analyzer's commands on an experiment, by default the newest in this "
               "folder, at a prompt or from standard input. The command `help` lists them.",
    .options = open_options,
    .examples = "hotspan shell test.1.er\n"
                "printf 'label load 2 10\\ninclude load\\nfunctions\\n' | hotspan shell",
};

static volatile sig_atomic_t interrupted;

/* The progress line, which Ctrl-C can stop. */
struct stoppable {
    struct progress progress;
    struct progress *line;
};

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = true;
}

static bool report_unless_interrupted(struct progress *progress, const char *task, uint64_t done,
                                      uint64_t total)
{
    return !interrupted && progress_report(((struct stoppable *)progress)->line, task, done, total);
}

static void abandon_line(void)
{
    interrupted = false;
    rl_crlf();
    rl_replace_line("", 1);
    rl_on_new_line();
    rl_redisplay();
}

/* Readline's own wait misses a Ctrl-C that comes while it is drawing. */
static int read_key(FILE *in)
{
    sigset_t blocked, usual;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    for (bool ready = false; !ready;) {
        rl_check_signals();
        if (interrupted)
            abandon_line();
        sigprocmask(SIG_BLOCK, &blocked, &usual);
        ready =
            !rl_pending_signal() && !interrupted &&
            (ppoll(&(struct pollfd){fileno(in), POLLIN}, 1, NULL, &usual) > 0 || errno != EINTR);
        sigprocmask(SIG_SETMASK, &usual, NULL);
    }
    return rl_getc(in);
}

static bool run_line(struct printing *printing, const char *line, struct error *error)
{
    printing->line = progress_line_begin();
    bool ran =
        session_refresh(printing->session, error) && command_run(printing->session, line, error);
    progress_line_end(&printing->line);
    return ran;
}

static void converse(struct printing *printing)
{
    struct session *session = printing->session;
    struct stoppable stoppable = {{report_unless_interrupted}, session->progress};
    session->progress = &stoppable.progress;
    printing->confirms = true;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART},
              NULL);
    prompt_begin(session);
    rl_outstream = isatty(STDOUT_FILENO) ? stdout : stderr;
    rl_getc_function = read_key;
    rl_change_environment = 0;
    session_notice(session, NOTICE_DONE, "%.900s: %s samples%s. Try `functions`, or `help`.",
                   session->profile->path,
                   quantity_count((int64_t)session->profile->metrics
                                      .items[profile_default_metric(session->profile)]
                                      .total_samples)
                       .text,
                   session->profile->recording ? " so far" : "");
    for (char *line; !session->quit && (line = readline("hotspan> ")); free(line)) {
        struct error error = {0};
        prompt_remember(line);
        run_line(printing, line, &error);
        subcommand_flush_output(&error);
        if (error.kind)
            error_report(&error, "error");
        interrupted = false;
    }
    prompt_end();
    session->progress = NULL;
}

/* False at the end of the input. A line that is too long, or holds a NUL, sets the error. */
static bool read_line(struct buffer *line, struct error *error)
{
    int byte;
    line->count = 0;
    while ((byte = getchar()) != EOF && byte != '\n') {
        if (!byte || line->count == LONGEST_LINE_BYTES)
            return error_set(error, "standard input is not a list of commands: it has %s",
                             byte ? "a line of more than 1 MiB" : "a NUL byte");
        buffer_add_byte(line, (unsigned)byte);
    }
    if (ferror(stdin))
        return error_system(error, errno, "cannot read standard input");
    return byte != EOF || line->count;
}

/* Runs every line, and returns the status of the first that failed. */
static int run_script(struct printing *printing, struct error *error)
{
    struct buffer line = {0};
    int status = 0;
    for (size_t number = 1;
         !printing->session->quit && subcommand_flush_output(error) && read_line(&line, error);
         number++) {
        struct error failure = {0};
        if (run_line(printing, buffer_text(&line), &failure))
            continue;
        error_context(&failure, "line %zu", number);
        int failed = error_report(&failure, usage.program);
        status = status ? status : failed;
    }
    buffer_free(&line);
    return status;
}

static int run_shell(const struct session_plan *plan, struct error *error)
{
    struct printing printing = {.program = usage.program};
    int status = 0;
    if (!printing_open(&printing, plan, error))
        return status;
    if (isatty(STDIN_FILENO))
        converse(&printing);
    else
        status = run_script(&printing, error);
    session_close(printing.session);
    return status;
}

static int run(char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    struct session_plan plan = {0};
    int status =
        open_options_next(&plan, &parser, error) == OPTIONS_END ? run_shell(&plan, error) : 0;
    session_plan_free(&plan);
    return status;
}

const struct subcommand shell_subcommand = {
    "shell",
    "Run the analyzer's commands at a prompt or from a script",
    &usage,
    run,
};
