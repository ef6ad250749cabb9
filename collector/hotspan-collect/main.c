/* hotspan-collect, which `hotspan record` executes under its own name. */
#include <string.h>

#include "doctor/doctor.h"
#include "hotspan-collect/session.h"

#define RECORD_FORMS "[OPTIONS] -- COMMAND...\n[OPTIONS] -p PID[,PID...]"

static struct usage usage_for(const char *invoked_as)
{
    bool as_record = invoked_as && strcmp(invoked_as, "hotspan record") == 0;
    return (struct usage){
        .program = as_record ? "hotspan record" : "hotspan-collect",
        .synopsis = as_record ? RECORD_FORMS : RECORD_FORMS "\n--doctor [-p PID]",
        .summary = "Record where a program's threads spend their time, into an experiment.",
        .options = record_options,
        .more_options = record_driver_options,
        .examples = as_record ? "hotspan record -- ./server --port 8080\n"
                                "hotspan record -p 4312 -d 30s -o busy.er\n"
                                "hotspan record --repeat 100 -- grep -c root /etc/passwd"
                              : "hotspan-collect -- ./server --port 8080\n"
                                "hotspan-collect -p 4312 -d 30s -o busy.er\n"
                                "ssh host hotspan-collect -o - -p 7 | hotspan import - -o live.er",
    };
}

/* Returns what ended the options. The command is the first word that is none, and all after it. */
static int parse(const struct usage *usage, char **words, struct record_request *request,
                 struct error *error)
{
    struct option_parser parser = {.usage = usage, .next = words};
    int option;
    while ((option = options_next(&parser, error)) > 0)
        if (!record_request_take(request, &parser, error))
            return OPTIONS_FAILED;
    if (option == OPTIONS_OPERAND)
        request->command = parser.next - 1;
    else if (option == OPTIONS_REST && *parser.next)
        request->command = parser.next;
    else if (option != OPTIONS_REST && option != OPTIONS_END)
        return option;
    return record_request_check(request, error) ? OPTIONS_END : OPTIONS_FAILED;
}

int main(int argc, char **argv)
{
    struct usage usage = usage_for(argv[0]);
    if (argc > 1 && strcmp(argv[1], "--doctor") == 0)
        return doctor_command(strcmp(argv[0], "hotspan doctor") == 0 ? argv[0] : usage.program,
                              argv + 2);
    struct record_request request = {0};
    struct error error;
    int status = 0;
    switch (parse(&usage, argv + (argc > 0), &request, &error)) {
    case OPTIONS_HELP:
        options_print_help(&usage, stdout);
        break;
    case OPTIONS_VERSION:
        options_print_version(&usage, stdout);
        break;
    case OPTIONS_FAILED:
        status = error_report(&error, usage.program);
        break;
    default:
        status = session_run(usage.program, &request);
    }
    record_request_free(&request);
    return status;
}
