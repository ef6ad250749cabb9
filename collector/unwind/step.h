/* How to get from a frame to its caller, reduced to a few bytes. */
#pragma once

#include "elf/module.h"
#include "unwind/architecture.h"

enum step_kind {
    STEP_STUCK = 0,     /* there is a caller, but no way to it */
    STEP_ROOT,          /* the outermost frame of a thread or coroutine */
    STEP_SIMPLE,        /* by `base`, `cfa_offset` and `slots` */
    STEP_GENERAL,       /* needs the whole row of call frame information */
    STEP_INFERRED,      /* as SIMPLE, but read from the instructions; else as FRAME_POINTER */
    STEP_FRAME_POINTER, /* nothing is known of this code */
    STEP_SIGNAL_RETURN, /* a signal trampoline that has no call frame information */
};

enum step_flag {
    STEP_INTERRUPTED = 1 << 0, /* the frame beyond made no call: a signal stopped it */
    STEP_NO_CALL = 1 << 1,     /* no call returns here, so it is not a return address */
    STEP_PLANTED = 1 << 2,     /* a return address that was put there to be returned to */
    STEP_AFTER_CLONE = 1 << 3, /* a new thread passes here too, with nothing on its stack */
    STEP_REALIGNED = 1 << 4,   /* the frame pointer leads to the caller, but not to its frame */
    STEP_OWNS_FRAME = 1 << 5,  /* the code goes on to take down the frame pointer's frame */
    STEP_MAY_BE_LEAF = 1 << 6, /* the return address may still be in the link register */
};

/* The CFA is register `base` plus `cfa_offset`. A slot says where a register is saved, in words
 * from the CFA; it is 0 if the register is unchanged, or STEP_SLOT_LOST. */
struct step {
    int32_t cfa_offset;
    uint8_t kind;
    uint8_t base;
    uint8_t flags;
    step_slot return_slot;            /* of the link register; without one, it is taken to be -1 */
    step_slot slots[PRESERVED_COUNT]; /* of architecture.preserved */
};

static inline void step_lose_registers(struct step *step)
{
    for (unsigned i = 0; i < PRESERVED_COUNT; i++)
        step->slots[i] = STEP_SLOT_LOST;
}

enum step_question {
    STEP_FOR_INNERMOST,   /* the address is that of the next instruction to run */
    STEP_FOR_CALLER,      /* the address is a return address */
    STEP_FOR_FRAME_DEPTH, /* `cfa_offset` is to be the frame pointer less the stack pointer */
    STEP_FOR_GENERATED,   /* a long search of generated code, from an address of either kind */
};

/* Works the step out from the best source that the module has for the address.
 * `*span` is the code around it that is known to have the same step, and may be empty. */
struct step step_derive(struct module *module, uint64_t address, enum step_question question,
                        struct module_range *span);
