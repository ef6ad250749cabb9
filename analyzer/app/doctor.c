/* hotspan doctor: prints what this machine allows, for one process if asked. */
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "commands/subcommand.h"
#include "doctor/doctor.h"
#include "symbols/symbolizer.h"

enum { OPTION_PID = 1 };
enum { TEXT_COLUMN = 25, LINE_COLUMNS = 80, MAX_LISTED_BINARIES = 8 };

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

/* Breaks lines between words, and goes on below where it began. */
static void print_wrapped(const char *text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text);
    size_t column = TEXT_COLUMN;
    for (char *rest = buffer_text(&printable), *word; (word = strsep(&rest, " "));) {
        if (column > TEXT_COLUMN && column + 1 + strlen(word) > LINE_COLUMNS) {
            printf("\n%*s", TEXT_COLUMN, "");
            column = TEXT_COLUMN;
        }
        column += (size_t)printf("%s%s", column > TEXT_COLUMN ? " " : "", word);
    }
    putchar('\n');
    buffer_free(&printable);
}

static void print_finding(const struct finding *finding, bool colour)
{
    static const char *const words[] = {"ok", "limited", "denied"};
    static const char *const colours[] = {"\033[32m", "\033[33m", "\033[31m"};
    printf("%-16s%s%-9s%s", finding->topic, colour ? colours[finding->verdict] : "",
           words[finding->verdict], colour ? "\033[0m" : "");
    print_wrapped(finding->text);
    if (finding->remedy)
        printf("%*s$ %s\n", TEXT_COLUMN, "", finding->remedy);
}

static void print_diagnosis(const struct diagnosis *diagnosis, pid_t pid)
{
    array_each (finding, &diagnosis->findings)
        print_finding(finding, text_wants_colour(stdout));
    if (!diagnosis->perf_event && !diagnosis->ptrace)
        printf("\nAs things are, %s cannot be recorded.\n", pid ? "this process" : "programs");
    else if (pid)
        printf("\nReady: hotspan record%s -p %d\n",
               diagnosis->perf_event ? "" : " --sampler ptrace", pid);
    else
        printf("\nReady, with %s: hotspan record -- COMMAND\n",
               diagnosis->perf_event ? "perf_event" : "ptrace");
}

static int diagnose(pid_t pid, struct error *error)
{
    struct diagnosis diagnosis = {0};
    doctor_check_machine(&diagnosis);
    bool checked = !pid || doctor_check_process(&diagnosis, pid, error);
    if (checked) {
        check_symbols(&diagnosis);
        print_diagnosis(&diagnosis, pid);
    }
    diagnosis_free(&diagnosis);
    return checked ? 0 : ERROR_FAILED;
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
