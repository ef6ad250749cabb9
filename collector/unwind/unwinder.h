/* Walks a stack: registers and bytes in, addresses out. It does no I/O of its own and trusts
 * nothing that it reads. A caller is reported only where tables or instructions lead to it. */
#pragma once

#include "elf/module.h"
#include "unwind/registers.h"
#include "unwind/stack_copy.h"

/* A stretch of executable memory. */
struct unwind_region {
    uint64_t start;
    uint64_t length;
    uint64_t bias;         /* an address here, less this, is the module's own */
    struct module *module; /* NULL if the code cannot be read */
};

struct unwind_frame {
    uint64_t address;                   /* for a caller, the return address minus one */
    const struct unwind_region *region; /* NULL only in the innermost frame */
    uint64_t stack_pointer;
    uint64_t note; /* what `step_generated` left here, or 0 */
};

/* A walk that has come to a frame of generated code. */
struct unwind_cursor {
    struct unwind_frame *frame;
    struct registers *registers;
    struct stack_copy *stack;
    bool is_caller;    /* the instruction pointer is a return address */
    bool returns_soon; /* it is not, and the next few instructions lead to the caller */
};

enum unwind_verdict {
    UNWIND_UNDECIDED, /* the instructions or the frame pointer must tell */
    UNWIND_STEPPED,   /* the registers are now the caller's */
    UNWIND_STUCK,
};

struct unwind_space {
    /* NULL where there is no code. A region must stay as it is until the walk has ended. */
    const struct unwind_region *(*find)(void *context, uint64_t address);
    void *context;
    /* May be NULL. Asks the runtime that generated the code for the way to the caller. */
    enum unwind_verdict (*step_generated)(void *context, struct unwind_cursor *at);
};

/* Why a walk ended. */
enum unwind_end {
    UNWIND_ROOT,            /* it is complete */
    UNWIND_TOO_DEEP,        /* there is no room for more frames */
    UNWIND_OUTSIDE_COPY,    /* the caller's frame is not in the copied bytes */
    UNWIND_NO_RULE,         /* neither tables nor instructions say where the caller is */
    UNWIND_NO_REGISTER,     /* they do, in terms of a register whose value is not known */
    UNWIND_UNMAPPED,        /* an address is in no region */
    UNWIND_NOT_A_CALLER,    /* what should be a return address follows no call */
    UNWIND_STACK_DESCENDED, /* the caller's frame would lie below its callee's */
};

struct unwind_result {
    uint32_t depth;
    enum unwind_end end;
};

/* An unwinder is a cache of steps, of a fixed size, for any number of address spaces. */
struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);

/* Needs at least the instruction and stack pointers. Frames come innermost first. */
struct unwind_result unwinder_walk(struct unwinder *unwinder, struct unwind_space space,
                                   const struct registers *registers, struct stack_copy *stack,
                                   struct unwind_frame *frames, uint32_t capacity);
