/* A library whose one working function is called NAME and has a frame of FRAME_BYTES. */
#include "spin.h"

#ifndef NAME
#define NAME work
#define FRAME_BYTES 64
#endif

SEPARATE void NAME(double seconds)
{
    volatile char frame[FRAME_BYTES];
    frame[0] = 0;
    SPIN_FOR(seconds);
    (void)frame[0];
}

void plugin_run(double seconds)
{
    NAME(seconds);
    STAY();
}
