#include <stdio.h>

#include "base/options.h"
#include "base/quantity.h"
#include "doctor/doctor.h"

enum { OPTION_PID = 1, OPTION_ENCODED };

static const struct option_entry options[] = {
    {OPTION_PID, 'p', "pid", "PID", "also check this running process and its binaries"},
    {OPTION_ENCODED, 0, "encoded", NULL, "write the findings for `hotspan doctor` to read"},
    {0},
};

static void diagnose(pid_t pid, bool encodes, struct error *error)
{
    struct diagnosis diagnosis = {0};
    struct buffer encoded = {0};
    doctor_check_machine(&diagnosis, pid);
    bool checked = !pid || doctor_check_process(&diagnosis, pid, error);
    if (checked && encodes) {
        diagnosis_encode(&diagnosis, &encoded);
        fwrite(encoded.items, 1, encoded.count, stdout);
    } else if (checked) {
        diagnosis_print(&diagnosis, pid);
    }
    buffer_free(&encoded);
    diagnosis_free(&diagnosis);
}

int doctor_command(const char *program, char **words)
{
    const struct usage usage = {
        .program = program,
        .synopsis = "--doctor [-p PID]",
        .summary = "Show what this machine allows, what each limit costs, and how to lift it.",
        .options = options,
        .examples = "hotspan-collect --doctor -p 4312",
    };
    struct option_parser parser = {.usage = &usage, .next = words};
    struct error error = {0};
    int64_t pid = 0;
    bool encodes = false;
    for (int option; !error.kind && (option = options_next(&parser, &error)) != OPTIONS_END;) {
        if (option == OPTIONS_HELP || option == OPTIONS_VERSION) {
            (option == OPTIONS_HELP ? options_print_help : options_print_version)(&usage, stdout);
            return 0;
        }
        encodes |= option == OPTION_ENCODED;
        if (option == OPTIONS_OPERAND || option == OPTIONS_REST)
            error_malformed(&error, "--doctor takes no operands; name a process with -p PID");
        else if (option == OPTION_PID &&
                 !quantity_parse_integer(parser.value, 1, INT32_MAX, &pid, &error))
            options_blame(&parser, &error);
    }
    if (!error.kind)
        diagnose((pid_t)pid, encodes, &error);
    return error.kind ? error_report(&error, program) : 0;
}
