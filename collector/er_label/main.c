/* er_label: defines and edits an experiment's labels from any shell. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "er_label/listing.h"
#include "er_label/request.h"
#include "er_label/timed_command.h"
#include "experiment/labels/label_hold.h"
#include "experiment/labels/label_reader.h"
#include "logs/log_import.h"

#define PROGRAM "er_label"

static void warn(const char *warning)
{
    text_notice(PROGRAM, "warning: %s", warning);
}

static void print_warnings(const struct label_warnings *warnings)
{
    array_each (warning, warnings)
        warn(*warning);
}

static bool print_labels(const struct label_reader *reader, const char *name, struct error *error)
{
    const struct label_set *labels = label_reader_labels(reader);
    if (label_reader_damaged(reader))
        text_notice(PROGRAM, "warning: damaged records of the label journal are left out: %zu",
                    label_reader_damaged(reader));
    if (name && !label_set_require(labels, name, error))
        return false;
    if (!labels->count)
        text_notice(PROGRAM, "the experiment has no labels yet; see `er_label --help`");
    array_each (label, labels)
        if (!name || label_name_equals(label->name, name))
            listing_print(label, stdout);
    return true;
}

static bool list(const struct experiment *experiment, const char *name, struct error *error)
{
    struct label_reader *reader = label_reader_create(experiment);
    bool done = label_reader_refresh(reader, error) && print_labels(reader, name, error);
    label_reader_destroy(reader);
    return done;
}

/* The caller frees it. */
static char *joined_comments(const struct label_command *command)
{
    struct buffer joined = {0};
    array_each (comment, &command->comments)
        buffer_format(&joined, "%s%s", joined.count && **comment ? " " : "", *comment);
    return buffer_take(&joined);
}

static bool import(const struct request *request, const struct experiment *experiment,
                   struct label_editor *editor, struct error *error)
{
    struct log_settings asked = request->log;
    char *comment = joined_comments(&request->command);
    asked.name = request->command.name;
    asked.comment = comment;
    struct log_import log = {0};
    struct progress_line line = progress_line_begin();
    bool done =
        log_import_file(&log, request->operand, &asked, experiment, editor, &line.progress, error);
    progress_line_end(&line);
    if (done) {
        struct buffer summary = {0};
        text_add_printable(&summary, buffer_text(&log.summary));
        puts(buffer_text(&summary));
        fflush(stdout);
        buffer_free(&summary);
        print_warnings(&log.warnings);
    }
    log_import_free(&log);
    free(comment);
    return done;
}

static struct label_editor *begin_editing(const struct experiment *experiment)
{
    /* So that a limit on file size is an error with a message. */
    signal(SIGXFSZ, SIG_IGN);
    return label_editor_create(experiment, false);
}

static void end_editing(struct label_editor *editor)
{
    print_warnings(label_editor_warnings(editor));
    label_editor_destroy(editor);
}

static bool edit(const struct request *request, const struct experiment *experiment,
                 struct error *error)
{
    struct label_editor *editor = begin_editing(experiment);
    bool done;
    if (request->action == ACTION_IMPORT)
        done = import(request, experiment, editor, error);
    else if (request->action == ACTION_DELETE)
        done = label_editor_delete(editor, request->command.name, error);
    else if (request->action == ACTION_RENAME)
        done = label_editor_rename(editor, request->command.name, request->operand, error);
    else
        done = label_editor_mark(editor, &request->command, error);
    end_editing(editor);
    return done;
}

static bool label_until_now(const struct request *request, const struct experiment *experiment,
                            int64_t start_ns, struct error *error)
{
    /* On another host the clock is the wall's, which may have been set back meanwhile. */
    int64_t stop_ns = experiment_now_ns(experiment);
    char *comment = joined_comments(&request->command);
    struct label_addition addition = {
        request->command.name, comment, {start_ns}, {MAX(start_ns, stop_ns)}};
    struct label_editor *editor = begin_editing(experiment);
    bool done = label_editor_add(editor, &addition, 1, error);
    end_editing(editor);
    free(comment);
    return done;
}

/* The command runs even if it cannot be labelled: profiling must not change what a script does. */
static int run_command(const struct request *request)
{
    struct error error;
    struct experiment *experiment = experiment_open(request->experiment_path, &error);
    if (!experiment) {
        error_append(&error, "\nthe command runs without a label");
        error_report(&error, PROGRAM);
    }
    int64_t start_ns = experiment ? experiment_now_ns(experiment) : 0;
    int hold_fd = experiment ? label_hold_take(experiment, start_ns) : -1;
    int status;
    bool failed = !timed_command_run(request->words, &status, &error) ||
                  (experiment && !label_until_now(request, experiment, start_ns, &error));
    if (hold_fd >= 0)
        close(hold_fd);
    if (failed)
        error_report(&error, PROGRAM);
    if (!status && (failed || !experiment))
        status = ERROR_FAILED;
    experiment_close(experiment);
    return status;
}

static bool serve(const struct request *request, struct error *error)
{
    if (request->action == ACTION_HELP) {
        options_print_help(&er_label_usage, stdout);
        return true;
    }
    if (request->action == ACTION_VERSION) {
        options_print_version(&er_label_usage, stdout);
        return true;
    }
    struct experiment *experiment = experiment_open(request->experiment_path, error);
    if (!experiment)
        return false;
    bool done = request->action == ACTION_LIST ? list(experiment, request->command.name, error)
                                               : edit(request, experiment, error);
    experiment_close(experiment);
    return done;
}

static bool flush_output(struct error *error)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           error_system(error, errno, "cannot write to standard output");
}

int main(int argc, char **argv)
{
    struct request request = {0};
    struct error error;
    int status = 0;
    bool parsed = request_parse(&request, argv + (argc > 0), &error);
    if (parsed && request.action == ACTION_RUN)
        status = run_command(&request);
    else if (!parsed || !serve(&request, &error) || !flush_output(&error))
        status = error_report(&error, PROGRAM);
    request_free(&request);
    return status;
}
