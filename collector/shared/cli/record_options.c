#include "cli/record_options.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "base/suggestion.h"

enum { MAX_FREQUENCY_HZ = 25000, MAX_REPEATS = 1000000, MIN_SIZE_BYTES = 4096 };

const struct option_entry record_options[] = {
    {RECORD_OPTION_PID, 'p', "pid", "PID[,PID...]", "Attach to running processes"},
    {RECORD_OPTION_OUTPUT, 'o', "output", "EXP",
     "The experiment (default test.N.er); for record, - is standard output"},
    {RECORD_OPTION_FORCE, 0, "force", NULL, "Replace the experiment if it exists"},
    {RECORD_OPTION_FREQUENCY, 'F', "frequency", "HZ",
     "Samples per CPU-second of each thread (default 999; 199 under ptrace)"},
    {RECORD_OPTION_EVENT, 'e', "event", "EVENT[,EVENT...]",
     "Also sample page-faults, major-faults, cycles, instructions, cache-misses, branch-misses or "
     "rNNN"},
    {RECORD_OPTION_TIME, 0, "time", "FUNCTION", "Make each call of FUNCTION an event of a timer"},
    {RECORD_OPTION_DURATION, 'd', "duration", "TIME", "Stop recording after TIME"},
    {RECORD_OPTION_DELAY, 0, "delay", "TIME", "Begin recording after TIME"},
    {RECORD_OPTION_PAUSED, 0, "paused", NULL, "Begin paused"},
    {RECORD_OPTION_TOGGLE_SIGNAL, 0, "toggle-signal", "SIG",
     "Pause or resume when the collector gets SIG, such as USR1"},
    {RECORD_OPTION_NO_CHILDREN, 0, "no-children", NULL, "Leave out child processes"},
    {RECORD_OPTION_NO_WAITS, 0, "no-waits", NULL, "Leave out time off the CPU"},
    {RECORD_OPTION_NO_SCRIPTS, 0, "no-scripts", NULL, "Do not read Python or Java frames"},
    {RECORD_OPTION_NO_PROBES, 0, "no-probes", NULL, "Do not look for the callers of kernel time"},
    {RECORD_OPTION_SAMPLER, 0, "sampler", "auto|perf|ptrace",
     "How to sample (default auto: perf_event, else ptrace)"},
    {RECORD_OPTION_YES, 0, "yes", NULL, "Use ptrace, if need be, without asking"},
    {RECORD_OPTION_ARCHIVE, 0, "archive", "auto|all|none",
     "Which sampled binaries to copy (default auto: all but the system's)"},
    {RECORD_OPTION_MAX_SIZE, 0, "max-size", "SIZE", "Stop recording at this size, such as 500M"},
    {RECORD_OPTION_KEEP, 0, "keep", "TIME", "Discard what is older than TIME and in no label"},
    {RECORD_OPTION_REPEAT, 0, "repeat", "N", "Run the command N times, each labelled `run`"},
    {0},
};

const struct option_entry record_driver_options[] = {
    {RECORD_OPTION_QUIET, 'q', "quiet", NULL, "Print errors only"},
    {RECORD_OPTION_STORE_OUTPUT, 0, "store-output", NULL,
     "Run the command with no terminal, and put its output in EXP/output"},
    {RECORD_OPTION_READY_FD, 0, "ready-fd", "FD", "Once recording, write \"PID EXP\" to FD"},
    {RECORD_OPTION_CONTROL_FD, 0, "control-fd", "FD",
     "Take the names of functions to time from the socket FD"},
    {0},
};

static bool take_pids(struct pid_list *pids, const char *text, struct error *error)
{
    char *copy = memory_string(text);
    char *rest = copy;
    bool valid = true;
    for (const char *word; valid && (word = strsep(&rest, ","));) {
        int64_t pid;
        valid = quantity_parse_integer(word, 1, INT_MAX, &pid, error);
        if (valid)
            array_push(pids, (pid_t)pid);
    }
    free(copy);
    return valid;
}

static bool take_length(int64_t *ns, const char *text, struct error *error)
{
    return quantity_parse_duration(text, ns, error) &&
           (*ns > 0 || error_malformed(error, "the time must be above zero"));
}

static bool take_size(int64_t *bytes, const char *text, struct error *error)
{
    return quantity_parse_size(text, bytes, error) &&
           (*bytes >= MIN_SIZE_BYTES || error_malformed(error, "the size must be 4K or more"));
}

/* Those that the collector can catch, and that nothing else sends it. */
static const struct {
    const char *name;
    int number;
} toggle_signals[] = {
    {"USR1", SIGUSR1}, {"USR2", SIGUSR2},     {"HUP", SIGHUP},     {"QUIT", SIGQUIT},
    {"ALRM", SIGALRM}, {"VTALRM", SIGVTALRM}, {"PROF", SIGPROF},   {"URG", SIGURG},
    {"IO", SIGIO},     {"PWR", SIGPWR},       {"WINCH", SIGWINCH},
};

static int real_time_signal(const char *name)
{
    int base = 0;
    if (strncasecmp(name, "RTMIN", 5) == 0)
        base = SIGRTMIN;
    else if (strncasecmp(name, "RTMAX", 5) == 0)
        base = SIGRTMAX;
    char *end;
    long number = strtol(base ? name + 5 : name, &end, 10);
    return *end || number < SIGRTMIN - base || number > SIGRTMAX - base ? 0 : base + (int)number;
}

static bool take_signal(int *number, const char *text, struct error *error)
{
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    struct suggestion suggestion = {.typed = name};
    char *end;
    long typed_number = strtol(name, &end, 10);
    *number = real_time_signal(name);
    for (size_t at = 0; at < COUNT_OF(toggle_signals); at++) {
        if (strcasecmp(name, toggle_signals[at].name) == 0 ||
            (!*end && typed_number == toggle_signals[at].number))
            *number = toggle_signals[at].number;
        suggestion_offer(&suggestion, toggle_signals[at].name);
    }
    if (*number)
        return true;
    error_malformed(error, "\"%s\" is not a signal that is free for this, such as USR1 or USR2",
                    text);
    return suggestion_append(&suggestion, error);
}

static bool take_descriptor(int *fd, const char *text, struct error *error)
{
    int64_t number;
    if (!quantity_parse_integer(text, 3, INT_MAX, &number, error))
        return false;
    *fd = (int)number;
    return fcntl(*fd, F_GETFD) >= 0 || error_malformed(error, "descriptor %d is not open", *fd);
}

static bool take_value(struct record_request *request, int option, const char *text,
                       struct error *error)
{
    switch (option) {
    case RECORD_OPTION_OUTPUT:
        request->output = text;
        return *text || error_malformed(error, "the name is empty");
    case RECORD_OPTION_PID:
        return take_pids(&request->pids, text, error);
    case RECORD_OPTION_FREQUENCY:
        return quantity_parse_integer(text, 1, MAX_FREQUENCY_HZ, &request->frequency_hz, error);
    case RECORD_OPTION_EVENT:
        return counter_events_parse(&request->events, text, error);
    case RECORD_OPTION_TIME:
        array_push(&request->timed, (char *)text);
        return (*text && strlen(text) <= TIMED_NAME_MAX_BYTES) ||
               error_malformed(error, "give a function's name as the views show it");
    case RECORD_OPTION_CONTROL_FD:
        return take_descriptor(&request->control_fd, text, error);
    case RECORD_OPTION_DURATION:
        return take_length(&request->duration_ns, text, error);
    case RECORD_OPTION_DELAY:
        return quantity_parse_duration(text, &request->delay_ns, error);
    case RECORD_OPTION_KEEP:
        return take_length(&request->keep_ns, text, error);
    case RECORD_OPTION_MAX_SIZE:
        return take_size(&request->max_bytes, text, error);
    case RECORD_OPTION_REPEAT:
        return quantity_parse_integer(text, 1, MAX_REPEATS, &request->repeats, error);
    case RECORD_OPTION_TOGGLE_SIGNAL:
        return take_signal(&request->toggle_signal, text, error);
    default:
        return take_descriptor(&request->ready_fd, text, error);
    }
}

bool record_request_take(struct record_request *request, const struct option_parser *parser,
                         struct error *error)
{
    int option = parser->entry->id;
    if (option == RECORD_OPTION_SAMPLER || option == RECORD_OPTION_ARCHIVE) {
        int choice = options_choice(parser, error);
        if (choice >= 0 && option == RECORD_OPTION_SAMPLER)
            request->sampler = (enum sampler_choice)choice;
        else if (choice >= 0)
            request->archive = (enum archive_choice)choice;
        return choice >= 0;
    }
    if (parser->entry->value)
        return take_value(request, option, parser->value, error) || options_blame(parser, error);
    request->force |= option == RECORD_OPTION_FORCE;
    request->paused |= option == RECORD_OPTION_PAUSED;
    request->no_children |= option == RECORD_OPTION_NO_CHILDREN;
    request->no_scripts |= option == RECORD_OPTION_NO_SCRIPTS;
    request->no_waits |= option == RECORD_OPTION_NO_WAITS;
    request->no_probes |= option == RECORD_OPTION_NO_PROBES;
    request->yes |= option == RECORD_OPTION_YES;
    request->quiet |= option == RECORD_OPTION_QUIET;
    request->store_output |= option == RECORD_OPTION_STORE_OUTPUT;
    return true;
}

bool record_request_check(const struct record_request *request, struct error *error)
{
    if (!request->command && !request->pids.count)
        return error_malformed(error, "nothing to record; give a command after --, or -p PID");
    if (request->command && request->pids.count)
        return error_malformed(error,
                               "both -p and the command \"%s\" were given; choose one "
                               "(to attach for a set time, use -d TIME)",
                               request->command[0]);
    if (request->events.count && request->sampler == SAMPLER_CHOICE_PTRACE)
        return error_malformed(error,
                               "the ptrace sampler cannot sample %s, which takes perf_event; leave "
                               "out -e or --sampler",
                               request->events.items[0].name);
    if (request->repeats && !request->command)
        return error_malformed(error, "--repeat needs a command to run, not -p");
    if (record_request_streams(request) && (request->keep_ns || request->store_output))
        return error_malformed(error, "%s needs an experiment folder, and -o - makes none",
                               request->keep_ns ? "--keep" : "--store-output");
    return true;
}

bool record_request_streams(const struct record_request *request)
{
    return request->output && strcmp(request->output, "-") == 0;
}

void record_request_free(struct record_request *request)
{
    array_free(&request->pids);
    array_free(&request->timed);
}
