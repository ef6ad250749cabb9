#include "hotspan-collect/surroundings.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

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
    for (size_t at = 0; at < sizeof watched / sizeof *watched; at++)
        sigaddset(&set, watched[at]);
    if (!is_ignored(SIGHUP)) /* as under nohup */
        sigaddset(&set, SIGHUP);
    if (toggle_signal)
        sigaddset(&set, toggle_signal);

    fill_standard_descriptors();
    sigprocmask(SIG_BLOCK, &set, &surroundings->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &surroundings->on_child);
    getrlimit(RLIMIT_NOFILE, &surroundings->descriptors);
    rlim_t most = surroundings->descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    surroundings->signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return surroundings->signal_fd >= 0 || error_system(error, errno, "cannot watch for signals");
}

void surroundings_restore(const struct surroundings *surroundings)
{
    setrlimit(RLIMIT_NOFILE, &surroundings->descriptors);
    sigaction(SIGCHLD, &surroundings->on_child, NULL);
    sigprocmask(SIG_SETMASK, &surroundings->mask, NULL);
}

bool surroundings_next_signal(const struct surroundings *surroundings,
                              struct signalfd_siginfo *signal)
{
    return read(surroundings->signal_fd, signal, sizeof *signal) == sizeof *signal;
}
