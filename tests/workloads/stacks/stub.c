/* stub: spends 0.1 s of CPU time in the PLT stub of strlen. Link it with -z lazy.
 *
 * Some processors never take an interrupt on a jump that they only pass through, so the stub is
 * made to jump to itself until a timer lets it go. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/time.h>

#include "spin.h"

enum { STUB_BYTES = 16, JUMP_BYTES = 6 };

static const char *volatile short_text = "";
static volatile size_t sink;
static const char *volatile *slot;
static const char *volatile destination;

static void release(int signal_number)
{
    (void)signal_number;
    *slot = destination;
}

SEPARATE void scene_plt(void)
{
    sink = strlen(short_text);
}

int main(void)
{
    char *stub;
    __asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
    char *jump = memmem(stub, STUB_BYTES, "\xff\x25", 2); /* jmp *distance(%rip) */
    if (!jump)
        return 1;
    int32_t distance;
    memcpy(&distance, jump + 2, sizeof distance);
    slot = (void *)(jump + JUMP_BYTES + distance);
    destination = *slot;
    *slot = stub;

    signal(SIGVTALRM, release);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
    scene_plt();
    return (int)sink;
}
