#include "tui/live/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/record_options.h"
#include "experiment/experiment.h"
#include "tui/widgets/busy.h"

#define PROGRAM "hotspan-collect"

enum { WAIT_STEP_MS = 20, MESSAGES_MAX_BYTES = 1 << 16 };

static bool reap(struct collector *collector, int options)
{
    int status;
    if (collector->pid && waitpid(collector->pid, &status, options) == collector->pid) {
        collector->pid = 0;
        collector->status = program_exit_status(status);
    }
    return !collector->pid;
}

/* For the caller to free, without the last newline. */
static char *read_messages(const struct collector *collector)
{
    char *text = memory_zeroed(MESSAGES_MAX_BYTES + 1, 1);
    ssize_t length = pread(collector->messages_fd, text, MESSAGES_MAX_BYTES, 0);
    if (length > 0 && text[length - 1] == '\n')
        text[length - 1] = '\0';
    return text;
}

static const char *without_program(const char *message)
{
    const char *colon = strstr(message, ": ");
    return strncmp(message, "hotspan", strlen("hotspan")) == 0 && colon ? colon + 2 : message;
}

static _Noreturn void become_collector(const struct collector *collector, const char *program,
                                       char **words, int ready_fd, int control_fd, pid_t screen)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    setsid();
    /* A launched command bounds its own recording. An attached one would go on for ever, so it
     * ends, complete, when the screen is gone. */
    if (!collector->launches && (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != screen))
        _exit(ERROR_FAILED);
    if (dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0 &&
        dup2(collector->messages_fd, STDERR_FILENO) >= 0 && fcntl(ready_fd, F_SETFD, 0) == 0 &&
        fcntl(control_fd, F_SETFD, 0) == 0)
        execv(program, words);
    dprintf(collector->messages_fd, "cannot run %s: %s\n", program, strerror(errno));
    _exit(STATUS_NOT_EXECUTABLE);
}

static bool spawn(struct collector *collector, const struct collector_words *options,
                  char **command, int ready_fd, int control_fd, struct error *error)
{
    char *program = program_find(PROGRAM, error);
    if (!program)
        return false;
    char *ready = memory_format("--ready-fd=%d", ready_fd);
    char *control = memory_format("--control-fd=%d", control_fd);
    struct collector_words words = {0};
    array_push(&words, "hotspan top"); /* which its messages then begin with */
    array_push(&words, ready);
    array_push(&words, control);
    array_each (option, options)
        array_push(&words, *option);
    if (command) {
        array_push(&words, "--store-output");
        array_push(&words, "--");
    }
    for (; command && *command; command++)
        array_push(&words, *command);
    array_push(&words, NULL);

    pid_t screen = getpid(), child = fork();
    if (!child)
        become_collector(collector, program, words.items, ready_fd, control_fd, screen);
    int cause = errno;
    collector->pid = MAX(child, 0);
    array_free(&words);
    free(control);
    free(ready);
    free(program);
    return child > 0 || error_system(error, cause, "cannot start " PROGRAM);
}

/* Reads until the collector closes its end. False if the user would not wait. */
static bool read_ready_line(int fd, struct buffer *line)
{
    struct busy busy = busy_begin();
    while (progress_report(&busy.progress, "Starting to record", 0, 0)) {
        char bytes[PATH_MAX];
        if (poll(&(struct pollfd){fd, POLLIN}, 1, WAIT_STEP_MS) <= 0)
            continue;
        ssize_t length = read(fd, bytes, sizeof bytes);
        if (length <= 0)
            return true;
        buffer_add(line, bytes, (size_t)length);
    }
    return false;
}

static bool take_ready_line(struct collector *collector, char *line, struct error *error)
{
    char *rest;
    collector->target = (pid_t)strtol(line, &rest, 10);
    if (rest != line && *rest == ' ' && rest[1]) {
        collector->path = memory_substring(rest + 1, strlen(rest + 1) - 1);
        return true;
    }
    collector->needs_consent = strcmp(line, "ask-ptrace\n") == 0;
    reap(collector, 0);
    char *messages = read_messages(collector);
    if (*messages)
        error_set(error, "%s", without_program(messages));
    else
        error_set(error, PROGRAM " ended with status %d before it began to record",
                  collector->status);
    free(messages);
    return false;
}

bool collector_start(struct collector *collector, const struct collector_words *options,
                     char **command, struct error *error)
{
    /* Unlike a pipe, a file in memory never blocks its writer, nor breaks when we are gone. */
    *collector = (struct collector){.messages_fd = memfd_create("messages", MFD_CLOEXEC),
                                    .launches = command,
                                    .status = ERROR_FAILED};
    int ready[2], control[2];
    if (collector->messages_fd < 0 || pipe2(ready, O_CLOEXEC) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) != 0)
        return error_system(error, errno, "cannot start " PROGRAM);
    bool started = spawn(collector, options, command, ready[1], control[1], error);
    collector->control_fd = control[0];
    close(control[1]);
    close(ready[1]);
    struct buffer line = {0};
    if (started && !read_ready_line(ready[0], &line)) {
        kill(collector->pid, SIGTERM);
        started = error_set(error, "interrupted before recording began");
    }
    started = started && take_ready_line(collector, buffer_text(&line), error);
    close(ready[0]);
    buffer_free(&line);
    return started;
}

void collector_free(struct collector *collector)
{
    if (collector->messages_fd > STDERR_FILENO)
        close(collector->messages_fd);
    if (collector->control_fd > STDERR_FILENO)
        close(collector->control_fd);
    free(collector->path);
    *collector = (struct collector){0};
}

bool collector_runs_command(struct collector *collector)
{
    return collector->launches && !reap(collector, WNOHANG);
}

bool collector_command_lives(const struct collector *collector)
{
    return collector->launches && !collector->ending_told && collector->target > 0 &&
           kill(collector->target, 0) == 0;
}

bool collector_toggle_timing(struct collector *collector, const char *name, bool *timed,
                             struct error *error)
{
    if (!*name || strlen(name) > TIMED_NAME_MAX_BYTES)
        return error_malformed(error, "give a function's name as the views show it");
    struct busy busy = busy_begin();
    char answer[sizeof error->message] = "";
    bool ended = send(collector->control_fd, name, strlen(name), MSG_NOSIGNAL) < 0;
    for (collector->answers_owed++; collector->answers_owed && !ended;) {
        if (!progress_report(&busy.progress, "Looking for the function", 0, 0))
            return error_set(error, "the collector goes on looking for %s", name);
        if (poll(&(struct pollfd){collector->control_fd, POLLIN}, 1, WAIT_STEP_MS) <= 0)
            continue;
        memset(answer, 0, sizeof answer);
        ended = recv(collector->control_fd, answer, sizeof answer - 1, 0) <= 0;
        collector->answers_owed--;
    }
    *timed = *answer == '+';
    if (ended)
        return error_set(error, "the recording has ended, so nothing more can be timed");
    return *answer != '!' || error_set(error, "%s", answer + 1);
}

void collector_end_command(struct collector *collector)
{
    collector->ends_command = true;
}

char *collector_take_ending(struct collector *collector)
{
    if (collector->ending_told || !reap(collector, WNOHANG))
        return NULL;
    collector->ending_told = true;
    if (collector->launches &&
        (collector->status == STATUS_NOT_EXECUTABLE || collector->status == STATUS_NOT_FOUND))
        return memory_format("The command ended with status %d, as one does that cannot start.",
                             collector->status);
    if (collector->launches)
        return memory_format("The command ended with status %d. The recording is in %s.",
                             collector->status, collector->path);
    if (!collector->status)
        return memory_format("The recording has ended; it is in %s.", collector->path);
    char *messages = read_messages(collector);
    const char *last_line = strrchr(messages, '\n');
    char *ending = memory_format("The collector ended with status %d. %s", collector->status,
                                 without_program(last_line ? last_line + 1 : messages));
    free(messages);
    return ending;
}

/* A collector may outlive its recording, to wait for the command. */
static bool wait_for_end(struct collector *collector, const char *task, bool for_recording_only)
{
    struct busy busy = busy_begin();
    struct error error = {0};
    struct experiment *experiment =
        for_recording_only ? experiment_open(collector->path, &error) : NULL;
    while (!reap(collector, WNOHANG) && (!experiment || experiment_status(experiment).recording) &&
           progress_report(&busy.progress, task, 0, 0))
        poll(NULL, 0, WAIT_STEP_MS);
    if (experiment)
        experiment_close(experiment);
    return !busy.interrupted;
}

void collector_finish(struct collector *collector)
{
    if (reap(collector, WNOHANG))
        return;
    if (collector->ends_command) {
        kill(collector->pid, SIGTERM);
        if (wait_for_end(collector, "Waiting for the command to end", false))
            return;
        collector->ends_command = false;
    }
    kill(collector->pid, collector->launches ? SIGHUP : SIGTERM);
    wait_for_end(collector, "Finishing the recording", collector->launches);
}

void collector_print_messages(const struct collector *collector)
{
    char *messages = read_messages(collector);
    struct buffer text = {0};
    for (char *rest = messages; rest && *rest;) {
        text_add_printable(&text, strsep(&rest, "\n"));
        buffer_add_text(&text, "\n");
    }
    fputs(buffer_text(&text), stderr);
    if (!collector->ends_command && collector_command_lives(collector))
        text_notice("hotspan top", "the command runs on as process %d, printing to %s/%s",
                    (int)collector->target, collector->path, EXPERIMENT_OUTPUT);
    buffer_free(&text);
    free(messages);
}
