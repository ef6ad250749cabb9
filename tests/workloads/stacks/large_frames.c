/* Two callers take brief turns through one large frame, each to a leaf of its own, so a stack that
 * was completed from a later moment shows as one caller above the other's leaf.
 * Usage: large_frames untouched|large|huge|signal SECONDS */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

typedef void work(void);
static work *volatile handled;
static void (*through)(work *leaf);
static double seconds;

static SEPARATE void leaf_left(void)
{
    for (int turn = 0; turn < 60000; turn++)
        STAY();
}

static SEPARATE void leaf_right(void)
{
    for (int turn = 0; turn < 70000; turn++)
        STAY();
}

#define FRAME(name, bytes, touched)                  \
    static SEPARATE void name(work *leaf)            \
    {                                                \
        char room[bytes];                            \
        memset(room, 1, touched);                    \
        __asm__ volatile("" ::"r"(room) : "memory"); \
        leaf();                                      \
        STAY();                                      \
    }
FRAME(through_untouched, 16 << 10, 8)
FRAME(through_large, 96 << 10, 96 << 10)
FRAME(through_huge, 3 << 20, 8)

static void handler(int number)
{
    (void)number;
    for (int turn = 0; turn < 10; turn++)
        handled();
    STAY();
}

static SEPARATE void through_signal(work *leaf)
{
    handled = leaf;
    raise(SIGUSR1);
    STAY();
}

static SEPARATE void from_left(void)
{
    through(leaf_left);
    STAY();
}

static SEPARATE void from_right(void)
{
    through(leaf_right);
    STAY();
}

static void *take_turns(void *nothing)
{
    sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL);
    REPEAT_FOR(seconds, 100)
    {
        from_left();
        from_right();
    }
    return nothing;
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    through = words[1][0] == 'u'   ? through_untouched
              : words[1][0] == 'l' ? through_large
              : words[1][0] == 'h' ? through_huge
                                   : through_signal;
    seconds = atof(words[2]);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    pthread_create(&thread, &attributes, take_turns, NULL);
    return pthread_join(thread, NULL);
}
