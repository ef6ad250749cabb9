#include "hotspan-collect/surroundings.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/limit.h"
#include "base/program.h"

/* Otherwise one of our files would take the number, and messages would be written into it. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            return;
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool surroundings_take(struct surroundings *surroundings, int toggle_signal, struct error *error)
{
    /* The last few are watched only so that they do not end us: a batch system may send them to
     * the whole job, and a write that would raise one fails instead. */
    static const int watched[] = {SIGCHLD, SIGINT,  SIGTERM, SIGQUIT, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ};
    sigset_t set;
    sigemptyset(&set);
    for (size_t at = 0; at < COUNT_OF(watched); at++)
        sigaddset(&set, watched[at]);
    if (!is_ignored(SIGHUP)) /* as under nohup */
        sigaddset(&set, SIGHUP);
    if (toggle_signal)
        sigaddset(&set, toggle_signal);

    fill_standard_descriptors();
    sigprocmask(SIG_BLOCK, &set, &surroundings->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &surroundings->on_child);
    surroundings->descriptors = limit_raise(RLIMIT_NOFILE);
    surroundings->locked_memory = limit_raise(RLIMIT_MEMLOCK);
    surroundings->timer_slack_ns = prctl(PR_GET_TIMERSLACK);
    surroundings->signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return surroundings->signal_fd >= 0 || error_system(error, errno, "cannot watch for signals");
}

/* A relayed signal's value is its sender's pid, or this. */
enum { SENT_BY_KERNEL = -1 };

static _Noreturn void relay_signals(const struct surroundings *surroundings, pid_t child)
{
    /* Others wait for the child to close its pipes and locks. */
    for (int fd = 0; fd < FD_SETSIZE; fd++)
        if (fd != surroundings->signal_fd)
            close(fd);
    int status;
    while (waitpid(child, &status, WNOHANG) != child) {
        poll(&(struct pollfd){surroundings->signal_fd, POLLIN, 0}, 1, -1);
        for (struct signalfd_siginfo signal; surroundings_next_signal(surroundings, &signal);) {
            int sender = signal.ssi_code == SI_KERNEL ? SENT_BY_KERNEL : (int)signal.ssi_pid;
            sigqueue(child, (int)signal.ssi_signo, (union sigval){sender});
        }
    }
    _exit(program_exit_status(status));
}

bool surroundings_fork_behind_relay(struct surroundings *surroundings, struct error *error)
{
    pid_t relay = getpid(), child = fork();
    if (child < 0)
        return error_system(error, errno, "cannot start the tracer");
    if (child > 0)
        relay_signals(surroundings, child);
    surroundings->relay = relay;
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    /* With slack, the kernel would wake us together with the target's own timers. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    /* A group from outside our PID namespace has no number, so a command could not rejoin it. */
    surroundings->group = getpgrp();
    if (surroundings->group)
        setpgid(0, 0);
    /* Messages still go to the terminal, from what is now the background. */
    sigset_t output;
    sigemptyset(&output);
    sigaddset(&output, SIGTTOU);
    sigprocmask(SIG_BLOCK, &output, NULL);
    return true;
}

bool surroundings_relay_died(const struct surroundings *surroundings)
{
    return surroundings->relay && getppid() != surroundings->relay;
}

void surroundings_restore(const struct surroundings *surroundings)
{
    if (surroundings->relay)
        prctl(PR_SET_TIMERSLACK, surroundings->timer_slack_ns);
    if (surroundings->group)
        setpgid(0, surroundings->group);
    setrlimit(RLIMIT_NOFILE, &surroundings->descriptors);
    setrlimit(RLIMIT_MEMLOCK, &surroundings->locked_memory);
    sigaction(SIGCHLD, &surroundings->on_child, NULL);
    sigprocmask(SIG_SETMASK, &surroundings->mask, NULL);
}

bool surroundings_next_signal(const struct surroundings *surroundings,
                              struct signalfd_siginfo *signal)
{
    if (read(surroundings->signal_fd, signal, sizeof *signal) != sizeof *signal)
        return false;
    if (surroundings->relay && (pid_t)signal->ssi_pid == surroundings->relay) {
        signal->ssi_code = signal->ssi_int == SENT_BY_KERNEL ? SI_KERNEL : SI_USER;
        signal->ssi_pid = signal->ssi_int == SENT_BY_KERNEL ? 0 : (uint32_t)signal->ssi_int;
    }
    return true;
}
