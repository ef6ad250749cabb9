/* All that depends on the processor in HotSpot's frames. On each, a frame ends with the caller's
 * frame pointer and the return address, and the interpreter's frame pointer points at those. */
#pragma once

#include "unwind/registers.h"

/* Between two methods the interpreter has no frame, and holds the way back in registers. */
struct hotspot_handover {
    uint8_t caller_sp, return_address;
};

#if defined(__x86_64__)
/* In words below the interpreter's frame pointer. */
enum { SLOT_CALLER_SP = 1, SLOT_METHOD = 3, SLOT_BYTECODE = 8, SLOT_LAST_FIXED = 9 };
enum { REGISTER_BYTECODE = 13, REGISTER_CALLER_SP = 13 };
/* What a call pushes. Where that is nothing, REGISTER_AFTER_CALL has the return address. */
enum { CALL_PUSHES_BYTES = 8, REGISTER_AFTER_CALL = REGISTER_COUNT };
/* On entry, on return, and on return from a native method. */
#define HOTSPOT_HANDOVERS                                     \
    {                                                         \
        {REGISTER_CALLER_SP, REGISTER_AX}, {REGISTER_BX, 13}, \
        {                                                     \
            11, REGISTER_DI                                   \
        }                                                     \
    }
#elif defined(__aarch64__)
enum { SLOT_CALLER_SP = 1, SLOT_METHOD = 3, SLOT_BYTECODE = 9, SLOT_LAST_FIXED = 10 };
enum { REGISTER_BYTECODE = 22, REGISTER_CALLER_SP = 19 };
enum { CALL_PUSHES_BYTES = 0, REGISTER_AFTER_CALL = 30 };
/* The link register is live throughout a method, so it tells no handover from the rest. */
#define HOTSPOT_HANDOVERS                  \
    {                                      \
        {                                  \
            REGISTER_COUNT, REGISTER_COUNT \
        }                                  \
    }
#else
#error "hotspan does not know HotSpot's frames on this architecture"
#endif
