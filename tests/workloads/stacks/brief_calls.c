/* For tests/tools/single_step: passes through many kinds of prologue and epilogue, where a
 * compiler's tables may be out of step with its code, and through the lazy binder. */
#include <alloca.h>
#include <signal.h>
#include <string.h>

#include "spin.h"

static volatile unsigned sink;
static const char *volatile text = "";

SEPARATE unsigned innermost(unsigned value)
{
    volatile unsigned room[8];
    room[value % 8] = value;
    return room[value % 8] + 1;
}

/* It makes its frame only on the path that needs one. */
SEPARATE unsigned sometimes(unsigned value)
{
    if (value % 2)
        return 0;
    return innermost(value) * value;
}

SEPARATE unsigned keeps_registers(unsigned value)
{
    volatile unsigned room[200];
    unsigned first = sometimes(value), second = sometimes(value + 1);
    room[value % 200] = first;
    return first * second + sometimes(value + 2) + room[value % 200] + value;
}

SEPARATE unsigned large_frame(unsigned value)
{
    volatile unsigned room[20000];
    room[value] = keeps_registers(value);
    return room[value];
}

SEPARATE unsigned variable_frame(unsigned value)
{
    volatile unsigned *room = alloca(100 + value);
    room[1] = large_frame(value);
    return keeps_registers(room[1] % 5);
}

int main(void)
{
    raise(SIGTRAP);
    sink = variable_frame(sink) + (unsigned)strlen(text);
    return *(volatile int *)(size_t)text[0]; /* a fault ends the stepping with no more code */
}
