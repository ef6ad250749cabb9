/* A library whose one working function is called NAME and has a frame of FRAME_BYTES. */
#include "spin.h"

#ifndef NAME
#define NAME work
#define FRAME_BYTES 64
#endif

/* Protected, so that it is not called through a stub, in which a sample could fall. */
__attribute__((visibility("protected"))) SEPARATE void NAME(double seconds)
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
