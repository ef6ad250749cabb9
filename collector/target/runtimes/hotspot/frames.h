/* Steps from a frame in the JVM's code cache to its caller. Compiled code has frames of a fixed
 * size, and uses the frame pointer for anything. The interpreter's frames are linked by it. */
#pragma once

#include "target/runtimes/hotspot/code_blobs.h"
#include "unwind/unwinder.h"

/* Leaves a note in each frame of the code cache, for the two functions below. */
enum unwind_verdict java_frames_step(struct code_blobs *blobs, struct unwind_cursor *at);

/* NO_ID for a frame that runs no Java method. */
static inline uint32_t java_frame_place(const struct unwind_frame *frame)
{
    return frame->note ? (uint32_t)frame->note : NO_ID;
}

static inline enum blob_kind java_frame_kind(const struct unwind_frame *frame)
{
    return frame->note ? (enum blob_kind)((frame->note >> 32) - 1) : BLOB_STUB;
}
