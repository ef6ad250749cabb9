/* undisturbed SCENE SECONDS: works for that much CPU time at something that a careless tracer would
 * disturb. It says `ready` first, and ends with `undisturbed` or with what went wrong. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static double seconds;
static volatile sig_atomic_t signals_received;

/* These calls fail with EINTR after any stop, and are entered all the time. The work between them
 * is for a sampler to find the thread running, and then to stop it in a call. */
static const char *make_fragile_calls(void)
{
    int poller = epoll_create1(0), pair[2];
    struct epoll_event event;
    struct timespec instant = {0, 1};
    sigset_t never;
    sigemptyset(&never);
    sigaddset(&never, SIGUSR2);
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1}, sizeof(struct timeval));
    REPEAT_FOR(seconds, 200)
    {
        for (int step = 0; step < 2000 * turn; step++)
            STAY();
        if (sigtimedwait(&never, NULL, &instant) >= 0 || errno != EAGAIN)
            return "sigtimedwait was interrupted";
        if (turn == 0 && epoll_wait(poller, &event, 1, 1) != 0)
            return "epoll_wait was interrupted";
        if (turn == 1 && (read(pair[0], &event, 1) >= 0 || errno != EAGAIN))
            return "read was interrupted";
    }
    return NULL;
}

static void count_signal(int number, siginfo_t *information, void *context)
{
    (void)context;
    signals_received += number == SIGRTMIN && information->si_value.sival_int == 42;
}

static const char *send_signals(void)
{
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO},
              NULL);
    int sent = 0;
    REPEAT_FOR(seconds, 100)
    sent += sigqueue(getpid(), SIGRTMIN, (union sigval){42}) == 0;
    return sent == signals_received ? NULL : "signals were lost or doubled";
}

static const char *stop_and_continue_child(void)
{
    pid_t child = fork();
    while (child == 0)
        STAY();
    const char *fault = NULL;
    int status;
    for (int round = 0; round < (int)(seconds * 500) && !fault; round++) {
        usleep(2000);
        kill(child, SIGSTOP);
        if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status) ||
            WSTOPSIG(status) != SIGSTOP)
            fault = "a stop was not reported";
        kill(child, SIGCONT);
        if (waitpid(child, &status, WCONTINUED) != child || !WIFCONTINUED(status))
            fault = "a continuation was not reported";
    }
    kill(child, SIGKILL);
    if (waitpid(child, &status, 0) != child || !WIFSIGNALED(status))
        fault = "a death was not reported";
    return fault;
}

static const char *reap_children(void)
{
    for (int round = 0, status; round < (int)(seconds * 1000); round++) {
        pid_t child = fork();
        if (child == 0) {
            REPEAT_FOR(round % 5 ? 0.0005 : 0.005, 1000) STAY();
            _exit(round % 100);
        }
        if (waitpid(child, &status, 0) != child || status != W_EXITCODE(round % 100, 0))
            return "an exit status was lost";
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        const char *(*play)(void);
    } scenes[] = {{"calls", make_fragile_calls},
                  {"signals", send_signals},
                  {"job_control", stop_and_continue_child},
                  {"children", reap_children}};
    const char *fault = "no such scene";
    puts("ready");
    fflush(stdout);
    for (size_t i = 0; argc == 3 && i < sizeof scenes / sizeof *scenes; i++) {
        seconds = strtod(argv[2], NULL);
        if (strcmp(argv[1], scenes[i].name) == 0)
            fault = scenes[i].play();
    }
    puts(fault ? fault : "undisturbed");
    return fault != NULL;
}
