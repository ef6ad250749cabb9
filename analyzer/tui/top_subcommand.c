#include <signal.h>

#include "base/text.h"
#include "cli/record_options.h"
#include "tui/event_loop.h"
#include "tui/live/collector.h"
#include "tui/live/picker.h"
#include "tui/subcommands.h"
#include "tui/terminal/terminal.h"

static const struct usage usage = {
    .program = "hotspan top",
    .synopsis = "[OPTIONS] -- COMMAND...\n[OPTIONS] -p PID[,PID...]\n[OPTIONS]",
    .summary = "Record a program and watch it live; with no target, choose one from a list. "
               "What was recorded stays as an experiment. On the screen, ? lists the keys.",
    .options = record_options,
    .examples = "hotspan top\n"
                "hotspan top -p 4312\n"
                "hotspan top -o build.er -- make -j8",
};

struct top {
    struct record_request request;
    struct collector_words options; /* as the collector is to get them */
    struct collector collector;
};

static bool check(const struct record_request *request, struct error *error)
{
    if (record_request_streams(request))
        return error_malformed(error, "-o - leaves nothing to watch; name an experiment, or stream "
                                      "with `hotspan record -o -`");
    if (request->toggle_signal == SIGHUP)
        return error_malformed(error, "--toggle-signal: top ends a recording with HUP; use USR1");
    if ((request->command || request->pids.count || request->repeats) &&
        !record_request_check(request, error))
        return false;
    return terminal_check(error) ||
           error_append(error, "; `hotspan record` and `hotspan report` need none");
}

static bool parse(struct top *top, char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    for (int option; (option = options_next(&parser, error)) != OPTIONS_END;) {
        if (subcommand_answers(&usage, option) || option == OPTIONS_FAILED)
            return false;
        if (option == OPTIONS_REST || option == OPTIONS_OPERAND) {
            char **command = parser.next - (option == OPTIONS_OPERAND);
            top->request.command = *command ? command : NULL;
            break;
        }
        if (!record_request_take(&top->request, &parser, error))
            return false;
        array_push(&top->options, memory_format("--%s", parser.entry->name));
        if (parser.entry->value)
            array_push(&top->options, memory_string(parser.value));
    }
    return check(&top->request, error);
}

static void drop_options_after(struct top *top, size_t count)
{
    while (top->options.count > count)
        free(top->options.items[--top->options.count]);
}

static bool start(struct top *top, struct error *error)
{
    collector_free(&top->collector);
    if (collector_start(&top->collector, &top->options, top->request.command, error))
        return true;
    if (!top->collector.needs_consent)
        return false;
    if (!picker_ask_consent())
        return error_set(error, "not attached; `hotspan doctor` says how to allow perf_event");
    *error = (struct error){0};
    array_push(&top->options, memory_string("--yes"));
    collector_free(&top->collector);
    return collector_start(&top->collector, &top->options, top->request.command, error);
}

/* False if the user quits, which is no failure. */
static bool start_on_choice(struct top *top)
{
    struct error complaint = {0};
    size_t given = top->options.count;
    for (pid_t pid; (pid = picker_choose(complaint.kind ? complaint.message : NULL));) {
        drop_options_after(top, given);
        array_push(&top->options, memory_format("--pid=%d", (int)pid));
        if (start(top, &complaint))
            return true;
    }
    return false;
}

static int watch(struct top *top, struct error *error)
{
    bool has_target = top->request.command || top->request.pids.count;
    if (!terminal_open(error))
        return ERROR_FAILED;
    bool started = has_target ? start(top, error) : start_on_choice(top);
    if (started) {
        event_loop_run(
            &(struct session_plan){.path = top->collector.path, .fetch_in_background = true},
            &top->collector, NULL, error);
        collector_finish(&top->collector);
    }
    terminal_close();
    if (started)
        collector_print_messages(&top->collector);
    if (started || !has_target || top->collector.status <= ERROR_FAILED)
        return (int)error->kind;
    /* An error cannot carry the statuses for a command that is not found or not executable. */
    text_notice(usage.program, "%s", error->message);
    *error = (struct error){0};
    return top->collector.status;
}

static int run(char **words, struct error *error)
{
    struct top top = {0};
    int status = parse(&top, words, error) ? watch(&top, error) : (int)error->kind;
    collector_free(&top.collector);
    drop_options_after(&top, 0);
    array_free(&top.options);
    record_request_free(&top.request);
    return status;
}

const struct subcommand top_subcommand = {"top", "Record a program and watch it live", &usage, run};
