#include "er_label/timed_command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/compatibility.h"
#include "base/memory.h"
#include "base/program.h"

static const int awaited_signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/* Gives the child, or -1 with errno. It inherits the signal state that we began with. */
static pid_t start(char **words, const sigset_t *mask, sighandler_t on_child)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(words[0], words);
        (void)!write(report[1], &errno, sizeof errno);
        _exit(STATUS_NOT_FOUND);
    }
    int code = errno;
    close(report[1]);
    if (child > 0 && TEMP_FAILURE_RETRY(read(report[0], &code, sizeof code)) == sizeof code) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(report[0]);
    errno = code;
    return child;
}

static int wait_for(pid_t child, const sigset_t *awaited)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(awaited, &info);
        /* Ctrl-C and Ctrl-\ come from the terminal, which has sent them to the command too. */
        bool typed = (number == SIGINT || number == SIGQUIT) && info.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD && !typed)
            kill(child, number);
    }
    return program_exit_status(status);
}

bool timed_command_run(char **words, int *status, struct error *error)
{
    sigset_t awaited;
    sigset_t mask;
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(awaited_signals); i++)
        sigaddset(&awaited, awaited_signals[i]);
    sigprocmask(SIG_BLOCK, &awaited, &mask);
    pid_t child = start(words, &mask, signal(SIGCHLD, SIG_DFL));
    if (child > 0) {
        *status = wait_for(child, &awaited);
        return true;
    }
    int code = errno;
    *status = code == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    error_system(error, code, "cannot run %.200s", words[0]);
    return error_append(error, code == ENOENT ? "; check its name and PATH"
                                              : "; check that it is a program that you may run");
}
