/* awkward other_stack: works in a signal handler that has a stack of its own.
 * awkward exec COUNT: a second thread runs exec while three others are busy, that many times. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

static SEPARATE void handler(int number)
{
    (void)number;
    SPIN_FOR(0.15);
}

SEPARATE void on_other_stack(void)
{
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    STAY();
}

static void *run_again(void *arguments)
{
    char **argv = arguments, count[24];
    snprintf(count, sizeof count, "%ld", strtol(argv[2], NULL, 10) - 1);
    SPIN_FOR(0.002);
    execl(argv[0], argv[0], argv[1], count, NULL);
    _exit(1);
}

static void *keep_busy(void *unused)
{
    for (;;)
        STAY();
    return unused;
}

SEPARATE void at_last(void)
{
    SPIN_FOR(0.15);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc < 3) {
        on_other_stack();
    } else if (strcmp(argv[2], "0") == 0) {
        at_last();
    } else if (pthread_create(&thread, NULL, run_again, argv) == 0) {
        pthread_create(&thread, NULL, keep_busy, NULL);
        pthread_create(&thread, NULL, keep_busy, NULL);
        keep_busy(NULL);
    }
    return 0;
}
