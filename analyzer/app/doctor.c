/* hotspan doctor: has hotspan-collect try what this machine allows, and adds what it cannot tell,
 * which is whether a process's binaries have symbols. */
#include "base/program.h"
#include "base/quantity.h"
#include "cli/diagnosis.h"
#include "commands/subcommand.h"
#include "symbols/symbolizer.h"

enum { OPTION_PID = 1 };
enum { MAX_LISTED_BINARIES = 8, MAX_ENCODED_BYTES = 64 << 20 };

static const struct usage usage = {
    .program = "hotspan doctor",
    .synopsis = "[-p PID]",
    .summary = "Show what this machine allows, what each limit costs, and how to lift it.",
    .options = (const struct option_entry[]){{OPTION_PID, 'p', "pid", "PID",
                                              "Also check this running process and its binaries"},
                                             {0}},
    .examples = "hotspan doctor\nhotspan doctor -p 4312",
};

static void check_symbols(struct diagnosis *diagnosis)
{
    struct symbolizer *symbolizer =
        symbolizer_create(&(struct symbolizer_options){-1, .fetch_in_background = true});
    size_t lacking = 0;
    array_each (object, &diagnosis->binaries) {
        struct binary *binary = symbolizer_open(symbolizer, object, NULL);
        if (binary_status(binary).level < SYMBOLS_NAMES && lacking++ < MAX_LISTED_BINARIES)
            diagnosis_add(diagnosis, "symbols", VERDICT_LIMITED, NULL, "%s", binary_advice(binary));
    }
    if (lacking > MAX_LISTED_BINARIES)
        diagnosis_add(diagnosis, "symbols", VERDICT_LIMITED, NULL, "likewise %zu more binaries",
                      lacking - MAX_LISTED_BINARIES);
    else if (!lacking && diagnosis->binaries.count)
        diagnosis_add(diagnosis, "symbols", VERDICT_FINE, NULL, "found for every binary");
    symbolizer_destroy(symbolizer);
}

/* If the collector fails it has said why, and its exit status is returned. */
static int diagnose(pid_t pid, struct error *error)
{
    struct buffer encoded = {0};
    struct diagnosis diagnosis = {0};
    char pid_option[32];
    snprintf(pid_option, sizeof pid_option, "--pid=%d", pid);
    char *words[] = {"hotspan doctor", "--doctor", "--encoded", pid ? pid_option : NULL, NULL};
    int status = program_read_output("hotspan-collect", words, MAX_ENCODED_BYTES, &encoded, error);
    if (!status && diagnosis_decode(&diagnosis, &encoded)) {
        check_symbols(&diagnosis);
        diagnosis_print(&diagnosis, pid);
    } else if (!status) {
        error_set(error, "hotspan-collect is of another version; install the two together");
    }
    diagnosis_free(&diagnosis);
    buffer_free(&encoded);
    return status;
}

static int run(char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    int64_t pid = 0;
    for (int option; (option = options_next(&parser, error)) != OPTIONS_END;) {
        if (subcommand_answers(&usage, option))
            return 0;
        if (option == OPTIONS_OPERAND || option == OPTIONS_REST)
            error_malformed(error, "it takes no operands; name a process with -p PID");
        else if (option == OPTION_PID &&
                 !quantity_parse_integer(parser.value, 1, INT32_MAX, &pid, error))
            options_blame(&parser, error);
        if (error->kind)
            return ERROR_MALFORMED;
    }
    return diagnose((pid_t)pid, error);
}

const struct subcommand doctor_subcommand = {
    "doctor", "Show what this machine allows, and how to lift each limit", &usage, run};
