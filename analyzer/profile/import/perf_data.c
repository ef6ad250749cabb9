/* perf.data. Only perf can unwind and name what is in it, so this reads what `perf script` prints.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/compatibility.h"
#include "base/file.h"
#include "profile/import/formats.h"

enum { MESSAGE_BYTES = 600 };

/* perf seeks in the file, so what comes through a pipe or packed is first copied to memory. */
static int open_data(struct import_input *input, struct error *error)
{
    bool is_plain_file = input->total_bytes && !input->decompressor;
    int fd = is_plain_file ? fcntl(input->source->fd, F_DUPFD_CLOEXEC, 0)
                           : memfd_create("perf.data", MFD_CLOEXEC);
    bool copied = fd >= 0;
    for (struct cursor piece;
         copied && !is_plain_file && (piece = input_peek(input, 1), cursor_left(&piece));) {
        copied = file_write_all(fd, piece.next, cursor_left(&piece));
        input_take(input, cursor_left(&piece));
    }
    if (copied ? input_check(input, error)
               : error_system(error, errno, "cannot read %s", input->source->name))
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

/* Returns 0 or an errno. */
static int start_perf(pid_t *child, int data_fd, int text_fd, int message_fd)
{
    /* With a long stack cut short, its outer frames would pass for the root. */
    char *const words[] = {"perf", "script",      "-i",   "/proc/self/fd/0",    "--ns", "-F",
                           "+pid", "--max-stack", "4096", "--show-lost-events", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, data_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, text_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, message_fd, STDERR_FILENO);
    int cause = posix_spawnp(child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static bool report_failure(const char *name, int message_fd, struct error *error)
{
    char message[MESSAGE_BYTES + 1] = "";
    ssize_t length = pread(message_fd, message, MESSAGE_BYTES, 0);
    while (length > 0 && message[length - 1] == '\n')
        message[--length] = '\0';
    for (char *line_end = message; (line_end = strchr(line_end, '\n'));)
        *line_end = ' ';
    return error_set(error, "`perf script` cannot read %s%s%s", name, *message ? ": " : "",
                     message);
}

/* The text is accepted only once perf has ended well. */
static bool read_text(const struct import_source *source, pid_t child, int message_fd,
                      const struct import_target *target, struct error *error)
{
    struct import_input text = {.source = source};
    input_begin_text(&text);
    bool read = perf_script_import(&text, &(struct import_target){target->sink}, error);
    bool read_to_end = text.ended && !text.failure.kind;
    input_free(&text);
    if (!read_to_end)
        kill(child, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (read_to_end && status)
        return report_failure(source->name, message_fd, error);
    return read &&
           (!target->accept || target->accept(target->context, &(struct clock_anchor){0}, error));
}

static bool run_perf(const struct import_source *source, int data_fd, int message_fd,
                     const struct import_target *target, struct error *error)
{
    int ends[2];
    if (message_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, errno, "cannot run perf");
    pid_t child;
    int cause = start_perf(&child, data_fd, ends[1], message_fd);
    close(ends[1]);
    if (cause == ENOENT)
        error_set(error,
                  "%s is perf's own format, and perf is not installed here; install it, or import "
                  "what `perf script -F +pid` prints on the host that recorded it",
                  source->name);
    else if (cause)
        error_system(error, cause, "cannot run perf");
    bool done =
        !cause && read_text(&(struct import_source){ends[0], source->name, NULL, source->progress},
                            child, message_fd, target, error);
    close(ends[0]);
    return done;
}

bool perf_data_import(struct import_input *input, const struct import_target *target,
                      struct error *error)
{
    int data_fd = open_data(input, error);
    if (data_fd < 0)
        return false;
    int message_fd = memfd_create("messages", MFD_CLOEXEC);
    bool done = run_perf(input->source, data_fd, message_fd, target, error);
    if (message_fd >= 0)
        close(message_fd);
    close(data_fd);
    return done;
}
