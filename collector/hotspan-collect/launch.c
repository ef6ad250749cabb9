#include "hotspan-collect/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/compatibility.h"
#include "base/memory.h"
#include "base/program.h"

/* 0, or why the file cannot be run. */
static int obstacle(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOTDIR ? ENOENT : errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

/* `found` may be NULL. */
static int obstacle_on_path(const char *name, char **found)
{
    const char *folders = getenv("PATH");
    int cause = ENOENT;
    for (folders = folders ? folders : "/bin:/usr/bin"; cause; folders++) {
        int length = (int)strcspn(folders, ":");
        char *path = memory_format("%.*s%s%s", length, folders, length ? "/" : "", name);
        int here = obstacle(path);
        /* A folder that we may not search says nothing of the command. */
        if (!here || (here == EACCES && access(path, F_OK) == 0))
            cause = here;
        if (!here && found)
            *found = memory_string(path);
        free(path);
        folders += length;
        if (!*folders)
            break;
    }
    return cause;
}

static bool explain(const char *name, int cause, struct error *error)
{
    error_system(error, cause, "cannot run %s", name);
    if (cause == ENOENT && !strchr(name, '/')) {
        error_set(error, "cannot run %s: there is no such command in PATH", name);
        if (*name && obstacle(name) == 0)
            error_append(error, "; did you mean ./%s?", name);
        else if (*name && !name[strspn(name, "0123456789,")])
            error_append(error, "; did you mean -p %s?", name);
        else if (strchr(name, ' '))
            error_append(error, "; give its words unquoted, or use sh -c");
    } else if (cause == ENOENT && access(name, F_OK) == 0) {
        error_set(error, "cannot run %s: the interpreter that it names is missing", name);
    } else if (cause == EACCES) {
        error_append(error, "; it must be executable (chmod +x)");
    }
    error->system_code = cause;
    return false;
}

bool launch_check(char **command, struct error *error)
{
    const char *name = command[0];
    int cause = !*name || strchr(name, '/') ? obstacle(name) : obstacle_on_path(name, NULL);
    return !cause || explain(name, cause, error);
}

char *launch_find(const char *name)
{
    char *path = strchr(name, '/') ? memory_string(name) : NULL;
    if (!path)
        obstacle_on_path(name, &path);
    return path;
}

int launch_failure_status(const struct error *error)
{
    return error->system_code == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}

bool launch_is_failure_status(int status)
{
    return status == STATUS_NOT_FOUND || status == STATUS_NOT_EXECUTABLE;
}

static void leave_terminal(int output_fd)
{
    setsid();
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
    dup2(output_fd, STDOUT_FILENO);
    dup2(output_fd, STDERR_FILENO);
}

/* Exec closes both ends of the pipe, and the second to go is signalled of the first. The new
 * program so stops before its first instruction, and goes on even if the collector dies meanwhile.
 */
static void stop_at_exec(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        _exit(STATUS_NOT_EXECUTABLE);
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    for (size_t at = 0; at < COUNT_OF(ends); at++) {
        fcntl(ends[at], F_SETOWN, getpid());
        fcntl(ends[at], F_SETSIG, SIGSTOP);
        fcntl(ends[at], F_SETFL, O_ASYNC);
    }
}

static _Noreturn void be_child(const struct launch *launch, int channel_fd)
{
    char variable[1024] = "";
    ssize_t length;
    do
        length = recv(channel_fd, variable, sizeof variable - 1, 0);
    while (length < 0 && errno == EINTR);
    if (length <= 0)
        _exit(EXIT_FAILURE);
    if (*variable)
        putenv(variable);
    if (launch->output_fd >= 0)
        leave_terminal(launch->output_fd);
    surroundings_restore(launch->surroundings);
    if (launch->stops_at_exec)
        stop_at_exec();
    execvp(launch->command[0], launch->command);
    int cause = errno;
    send(channel_fd, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

bool launch_hold(struct launch *launch, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(error, errno, "cannot start %s", launch->command[0]);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        be_child(launch, ends[1]);
    }
    int cause = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return error_system(error, cause, "cannot start %s", launch->command[0]);
    }
    launch->pid = pid;
    launch->channel_fd = ends[0];
    return true;
}

bool launch_release(struct launch *launch, const char *variable, struct error *error)
{
    int cause = 0;
    variable = variable ? variable : "";
    send(launch->channel_fd, variable, strlen(variable) + 1, MSG_NOSIGNAL);
    while (recv(launch->channel_fd, &cause, sizeof cause, 0) < 0 && errno == EINTR)
        continue;
    close(launch->channel_fd);
    launch->channel_fd = -1;
    if (launch->stops_at_exec)
        TEMP_FAILURE_RETRY(
            waitid(P_PID, (id_t)launch->pid, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT));
    return !cause || explain(launch->command[0], cause, error);
}

void launch_resume(const struct launch *launch)
{
    if (launch->stops_at_exec)
        kill(launch->pid, SIGCONT);
}

void launch_cancel(struct launch *launch)
{
    if (!launch->pid || launch->channel_fd < 0)
        return;
    close(launch->channel_fd);
    waitpid(launch->pid, NULL, 0);
    launch->channel_fd = -1;
    launch->pid = 0;
}
