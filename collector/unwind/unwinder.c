#include "unwind/unwinder.h"

#include "unwind/cfi_apply.h"
#include "unwind/lost_link.h"
#include "unwind/machine_code.h"
#include "unwind/step_cache.h"

enum { MAX_DEFERRED = 128, PREFETCH_BYTES = 1024, CACHE_LINE_BYTES = 64 };
enum {
    MAX_SEARCHED_FRAME_BYTES = 64 << 10,
    MAX_NONRETURNING_FRAME_BYTES = 256,
    STACK_ALIGNMENT = 16
};
#define FP_BIT REGISTER_BIT(REGISTER_FP)
/* What a step returns when the walk goes on. */
#define STEPPED UNWIND_ROOT
#define PER_FRAME static inline __attribute__((always_inline))

/* Where a frame saved registers. Few walks ever need more than the frame pointer, so the others
 * are loaded only when one does. */
struct deferred {
    uint64_t cfa;
    step_slot slots[PRESERVED_COUNT];
};

struct unwinder {
    struct step_cache cache;
    struct deferred deferred[MAX_DEFERRED];
};

struct walk {
    struct unwinder *unwinder;
    struct unwind_space space;
    struct stack_copy *stack;
    struct registers registers;
    unsigned word;
    unsigned deferred_count;
    bool is_caller;      /* the instruction pointer is a return address */
    bool sp_is_doubtful; /* the true one may be higher */
    const struct unwind_region *region;
    /* Generated code may have moved its caller's stack pointer, as an interpreter does for its
     * arguments. This is the latest that came from its frame pointer alone. */
    uint64_t guessed_sp;
};

struct unwinder *unwinder_create(void)
{
    return memory_zeroed(1, sizeof(struct unwinder));
}

void unwinder_destroy(struct unwinder *unwinder)
{
    free(unwinder);
}

static inline const struct unwind_region *find_region(const struct walk *walk, uint64_t address)
{
    if (walk->region && address - walk->region->start < walk->region->length)
        return walk->region;
    return walk->space.find(walk->space.context, address);
}

static inline struct step step_in(const struct walk *walk, const struct unwind_region *region,
                                  uint64_t address, enum step_question question)
{
    if (!region->module || region->module->layout.narrow != walk->registers.narrow)
        return (struct step){.kind = STEP_STUCK};
    struct step_cache *cache = &walk->unwinder->cache;
    if (question == STEP_FOR_INNERMOST)
        return *step_cache_innermost(cache, region->module, address - region->bias);
    return *step_cache_step(cache, region->module, address - region->bias, question);
}

PER_FRAME void restore(struct walk *walk, unsigned number, uint64_t cfa, step_slot slot)
{
    uint64_t address = cfa + (uint64_t)(slot * (int64_t)walk->word);
    /* Below the stack pointer, an epilogue has already popped the register. */
    if (slot == 0 || (slot != STEP_SLOT_LOST && address < walk->stack->address))
        return;
    if (slot != STEP_SLOT_LOST &&
        stack_copy_read(walk->stack, address, walk->word, &walk->registers.values[number]))
        walk->registers.known |= REGISTER_BIT(number);
    else
        walk->registers.known &= ~REGISTER_BIT(number);
}

static void restore_deferred(struct walk *walk)
{
    for (unsigned index = 1; index < PRESERVED_COUNT; index++) {
        const struct deferred *frames = walk->unwinder->deferred;
        unsigned count = walk->deferred_count;
        while (count > 0 && !frames[count - 1].slots[index])
            count--;
        if (count > 0)
            restore(walk, architecture.preserved[index], frames[count - 1].cfa,
                    frames[count - 1].slots[index]);
    }
    walk->deferred_count = 0;
}

/* The kernel does not tell a blocked thread's frame pointer. */
static bool recover_frame_pointer(struct walk *walk)
{
    uint64_t *values = walk->registers.values;
    struct step depth = step_in(walk, walk->region, values[REGISTER_IP], STEP_FOR_FRAME_DEPTH);
    if (depth.kind != STEP_SIMPLE)
        return false;
    values[REGISTER_FP] = values[REGISTER_SP] + (uint64_t)depth.cfa_offset;
    walk->registers.known |= FP_BIT;
    return true;
}

/* A frame record can lie anywhere in its frame, so following one gives only the caller's frame
 * pointer. That tells its stack pointer if its frame has a fixed size. */
static bool settle_stack_pointer(struct walk *walk, struct step *step)
{
    uint64_t *values = walk->registers.values;
    if (step->kind == STEP_INFERRED) {
        *step = (struct step){.kind = STEP_FRAME_POINTER};
        return true;
    }
    struct step depth = step_in(walk, walk->region, values[REGISTER_IP], STEP_FOR_FRAME_DEPTH);
    uint64_t sp = values[REGISTER_FP] - (uint64_t)depth.cfa_offset;
    if (depth.kind != STEP_SIMPLE || !(walk->registers.known & FP_BIT) || sp < values[REGISTER_SP])
        return false;
    values[REGISTER_SP] = sp;
    return true;
}

/* Only a frame that has made no call can have its return address there. */
static inline enum unwind_end read_link(struct walk *walk, uint64_t cfa, uint64_t *return_address)
{
    const struct registers *registers = &walk->registers;
    if (walk->is_caller || cfa < registers->values[REGISTER_SP])
        return UNWIND_NO_RULE;
    if (registers->known & REGISTER_BIT(REGISTER_LINK))
        *return_address = return_address_strip(registers->values[REGISTER_LINK]);
    else if (!HAS_LINK_REGISTER ||
             !lost_link_find(walk->space, walk->stack, registers->values[REGISTER_IP], cfa,
                             return_address))
        return UNWIND_NO_REGISTER;
    return STEPPED;
}

PER_FRAME enum unwind_end locate_caller(struct walk *walk, const struct step *step, uint64_t *cfa,
                                        uint64_t *return_address)
{
    if (step->base == REGISTER_FP && !(walk->registers.known & FP_BIT) &&
        !recover_frame_pointer(walk))
        return UNWIND_NO_REGISTER;
    *cfa = walk->registers.values[step->base] + (uint64_t)step->cfa_offset;
    int64_t slot = HAS_LINK_REGISTER ? step->return_slot : -1;
    if (HAS_LINK_REGISTER && !slot)
        return read_link(walk, *cfa, return_address);
    if (*cfa <= walk->registers.values[REGISTER_SP])
        return UNWIND_STACK_DESCENDED;
    if (!stack_copy_read(walk->stack, *cfa + (uint64_t)(slot * walk->word), walk->word,
                         return_address))
        return UNWIND_OUTSIDE_COPY;
    *return_address = return_address_strip(*return_address);
    return STEPPED;
}

PER_FRAME void enter_caller(struct walk *walk, const struct step *step, uint64_t cfa,
                            uint64_t return_address)
{
    restore(walk, REGISTER_FP, cfa, step->slots[0]);
    if (walk->deferred_count == MAX_DEFERRED)
        restore_deferred(walk);
    struct deferred *deferred = &walk->unwinder->deferred[walk->deferred_count++];
    deferred->cfa = cfa;
    memcpy(deferred->slots, step->slots, sizeof deferred->slots);
    walk->registers.values[REGISTER_SP] = cfa;
    walk->registers.values[REGISTER_IP] = return_address;
}

static enum unwind_end take_general_step(struct walk *walk, bool interrupted)
{
    const struct unwind_region *region = walk->region;
    struct registers *registers = &walk->registers;
    uint64_t sp = registers->values[REGISTER_SP];
    uint64_t address = registers->values[REGISTER_IP] - region->bias;
    const struct cfi_row *row = step_cache_row(&walk->unwinder->cache, region->module,
                                               address - (walk->is_caller && !interrupted));
    if (!row)
        return UNWIND_NO_RULE;
    restore_deferred(walk);
    if (!cfi_apply(row, region->module, walk->stack, registers) &&
        (registers->known & FP_BIT || !recover_frame_pointer(walk) ||
         !cfi_apply(row, region->module, walk->stack, registers)))
        return UNWIND_NO_REGISTER;
    if (~registers->known & (REGISTER_BIT(REGISTER_IP) | REGISTER_BIT(REGISTER_SP)))
        return UNWIND_OUTSIDE_COPY;
    registers->values[REGISTER_IP] = return_address_strip(registers->values[REGISTER_IP]);
    /* A handler may have a stack of its own, and vfork holds its return address in a register. */
    uint64_t caller_sp = registers->values[REGISTER_SP];
    if (!interrupted && (caller_sp < sp || (caller_sp == sp && walk->is_caller)))
        return UNWIND_STACK_DESCENDED;
    return STEPPED;
}

static bool is_return_address(const struct walk *walk, uint64_t address)
{
    const struct unwind_region *region = find_region(walk, address - 1);
    return region && region->module &&
           !(step_in(walk, region, address, STEP_FOR_CALLER).flags & STEP_NO_CALL);
}

/* `depth` is how far below the frame pointer its stack pointer would be. */
static bool may_be_caller(const struct walk *walk, uint64_t address, uint64_t depth)
{
    if (!is_return_address(walk, address))
        return false;
    const struct unwind_region *region = find_region(walk, address - 1);
    if (!region->module->serial)
        return machine_code_call_before(region->module, address - region->bias, NULL) != CALL_NONE;
    struct step step = step_in(walk, region, address, STEP_FOR_CALLER);
    if (step.kind == STEP_SIMPLE && step.base == REGISTER_FP) {
        struct step frame = step_in(walk, region, address, STEP_FOR_FRAME_DEPTH);
        return frame.kind != STEP_SIMPLE || (uint64_t)frame.cfa_offset == depth;
    }
    /* A runtime's own stubs have no tables. They leave their return addresses all over the frames
     * of the code that it generates, and such code keeps a frame wherever it calls. */
    return walk->region->module->serial || !walk->is_caller ||
           (step.kind != STEP_FRAME_POINTER && step.kind != STEP_INFERRED);
}

/* Code that sets up no frame leaves the frame pointer at a caller's, and following that would skip
 * the caller. Its return address would then lie below the frame pointer. A stale one often looks
 * the same, and costs only the rest of the stack. */
static bool may_skip_caller(const struct walk *walk, uint64_t fp)
{
    uint64_t sp = walk->registers.values[REGISTER_SP], value;
    if (fp - sp > MAX_SEARCHED_FRAME_BYTES)
        return true;
    for (uint64_t address = sp; address < fp; address += walk->word)
        if (!stack_copy_read(walk->stack, address, walk->word, &value) ||
            may_be_caller(walk, return_address_strip(value), fp - address - walk->word))
            return true;
    return false;
}

static enum unwind_end follow_frame_pointer(struct walk *walk, bool owns_frame)
{
    struct step step = {2 * (int32_t)walk->word, STEP_FRAME_POINTER, REGISTER_FP,
                        .return_slot = -1};
    step_lose_registers(&step);
    step.slots[0] = -2;
    uint64_t cfa, return_address;
    uint64_t fp = walk->registers.values[REGISTER_FP];
    if (!(walk->registers.known & FP_BIT) || fp % walk->word ||
        fp < walk->registers.values[REGISTER_SP] ||
        locate_caller(walk, &step, &cfa, &return_address) != STEPPED ||
        !is_return_address(walk, return_address) || (!owns_frame && may_skip_caller(walk, fp)))
        return UNWIND_NO_RULE;
    enter_caller(walk, &step, cfa, return_address);
    if (!walk->region->module->serial)
        walk->guessed_sp = cfa;
    walk->sp_is_doubtful |= HAS_LINK_REGISTER;
    return STEPPED;
}

static bool take_inferred_step(struct walk *walk, const struct step *step)
{
    uint64_t cfa, return_address;
    if (step->kind != STEP_INFERRED ||
        locate_caller(walk, step, &cfa, &return_address) != STEPPED ||
        !is_return_address(walk, return_address))
        return false;
    enter_caller(walk, step, cfa, return_address);
    return true;
}

static bool leave_generated_code(struct walk *walk)
{
    uint64_t *values = walk->registers.values;
    struct step step = step_in(walk, walk->region, values[REGISTER_IP], STEP_FOR_GENERATED);
    if (step.kind != STEP_INFERRED)
        return false;
    bool meets_frame_pointer = walk->registers.known & FP_BIT && step.slots[0] == -2 &&
                               values[step.base] + (uint64_t)step.cfa_offset ==
                                   values[REGISTER_FP] + 2 * (uint64_t)walk->word;
    return (meets_frame_pointer || values[REGISTER_SP] != walk->guessed_sp) &&
           take_inferred_step(walk, &step);
}

/* Code that never returns gives no path from which to infer its frame. A C library without tables,
 * such as musl, has such code just above each root. No frame can lie between the two if the root's
 * is the first return address on the stack. */
static bool step_to_root(struct walk *walk)
{
    uint64_t sp = walk->registers.values[REGISTER_SP], value;
    for (uint64_t address = sp + STACK_ALIGNMENT - walk->word;
         address < sp + MAX_NONRETURNING_FRAME_BYTES &&
         stack_copy_read(walk->stack, address, walk->word, &value);
         address += STACK_ALIGNMENT) {
        if (!is_return_address(walk, value))
            continue;
        if (step_in(walk, find_region(walk, value - 1), value, STEP_FOR_CALLER).kind != STEP_ROOT)
            return false;
        enter_caller(walk, &(struct step){0}, address + walk->word, value);
        return true;
    }
    return false;
}

static enum unwind_end leave_undescribed_code(struct walk *walk, const struct step *step)
{
    if (take_inferred_step(walk, step) ||
        (!walk->region->module->serial && leave_generated_code(walk)))
        return STEPPED;
    if (step->flags & STEP_MAY_BE_LEAF)
        return UNWIND_NO_RULE;
    enum unwind_end end = follow_frame_pointer(walk, step->flags & STEP_OWNS_FRAME);
    bool may_be_start =
        !HAS_LINK_REGISTER && end != STEPPED && walk->is_caller && walk->region->module->serial;
    return may_be_start && step_to_root(walk) ? STEPPED : end;
}

static inline enum unwind_end take_step(struct walk *walk, const struct step *step)
{
    uint64_t cfa, return_address;
    if (step->kind == STEP_SIMPLE) {
        enum unwind_end end = locate_caller(walk, step, &cfa, &return_address);
        if (end == STEPPED)
            enter_caller(walk, step, cfa, return_address);
        return end;
    }
    switch (step->kind) {
    case STEP_GENERAL:
        return take_general_step(walk, step->flags & STEP_INTERRUPTED);
    case STEP_SIGNAL_RETURN:
        walk->deferred_count = 0;
        return machine_code_leave_signal(&walk->registers, walk->stack) ? STEPPED
                                                                        : UNWIND_OUTSIDE_COPY;
    case STEP_INFERRED:
    case STEP_FRAME_POINTER:
        return leave_undescribed_code(walk, step);
    default:
        return UNWIND_NO_RULE;
    }
}

static enum unwind_verdict ask_runtime(struct walk *walk, struct unwind_frame *frame,
                                       const struct step *step)
{
    const struct module *module = walk->region->module;
    if (!module || module->serial || !walk->space.step_generated)
        return UNWIND_UNDECIDED;
    restore_deferred(walk);
    return walk->space.step_generated(
        walk->space.context, &(struct unwind_cursor){frame, &walk->registers, walk->stack,
                                                     walk->is_caller, step->kind == STEP_INFERRED});
}

/* The copy was written by another CPU, and each frame's place follows from the one before. */
static inline void prefetch_stack(const struct walk *walk, size_t *done)
{
    const struct stack_copy *stack = walk->stack;
    uint64_t offset = walk->registers.values[REGISTER_SP] - stack->address;
    size_t end = MIN(offset + PREFETCH_BYTES, stack->length);
    for (*done = MAX(*done, MIN(offset, end)); *done < end; *done += CACHE_LINE_BYTES)
        __builtin_prefetch(stack->bytes + *done);
}

static bool is_new_thread(const struct walk *walk)
{
    return walk->registers.known & REGISTER_BIT(REGISTER_RESULT) &&
           walk->registers.values[REGISTER_RESULT] == 0;
}

struct unwind_result unwinder_walk(struct unwinder *unwinder, struct unwind_space space,
                                   const struct registers *registers, struct stack_copy *stack,
                                   struct unwind_frame *frames, uint32_t capacity)
{
    if (~registers->known & (REGISTER_BIT(REGISTER_IP) | REGISTER_BIT(REGISTER_SP)))
        return (struct unwind_result){0, UNWIND_NO_REGISTER};
    struct walk walk = {unwinder, space, stack, *registers, registers->narrow ? 4 : 8};
    size_t prefetched = 0;
    for (uint32_t depth = 0; depth < capacity;) {
        prefetch_stack(&walk, &prefetched);
        uint64_t ip = walk.registers.values[REGISTER_IP];
        walk.region = find_region(&walk, ip - walk.is_caller);
        if (!walk.region) {
            if (depth == 0)
                frames[depth++] =
                    (struct unwind_frame){ip, NULL, walk.registers.values[REGISTER_SP]};
            /* A program begins with a cleared link register, before its tables say that it is the
             * root. */
            bool at_start = HAS_LINK_REGISTER && walk.is_caller && depth == 1 && !ip;
            return (struct unwind_result){depth, at_start ? UNWIND_ROOT : UNWIND_UNMAPPED};
        }
        struct step step =
            step_in(&walk, walk.region, ip, walk.is_caller ? STEP_FOR_CALLER : STEP_FOR_INNERMOST);
        bool planted = step.flags & STEP_PLANTED;
        if (step.flags & STEP_NO_CALL && !planted)
            return (struct unwind_result){depth, UNWIND_NOT_A_CALLER};
        frames[depth++] = (struct unwind_frame){ip - (walk.is_caller && !planted), walk.region,
                                                walk.registers.values[REGISTER_SP]};
        if (step.kind == STEP_ROOT || (step.flags & STEP_AFTER_CLONE && is_new_thread(&walk)))
            return (struct unwind_result){depth, UNWIND_ROOT};
        enum unwind_verdict verdict = ask_runtime(&walk, &frames[depth - 1], &step);
        if (verdict == UNWIND_STUCK)
            return (struct unwind_result){depth, UNWIND_NO_RULE};
        if (verdict == UNWIND_STEPPED) {
            walk.is_caller = true;
            walk.sp_is_doubtful = false;
            continue;
        }
        if (walk.sp_is_doubtful && step.base != REGISTER_FP && step.kind != STEP_FRAME_POINTER &&
            !(HAS_LINK_REGISTER && settle_stack_pointer(&walk, &step)))
            return (struct unwind_result){depth, UNWIND_NO_REGISTER};
        walk.sp_is_doubtful = step.flags & STEP_REALIGNED;
        enum unwind_end end = take_step(&walk, &step);
        if (end != STEPPED)
            return (struct unwind_result){depth, end};
        if (step.flags & STEP_INTERRUPTED) {
            stack_copy_move_to(stack, walk.registers.values[REGISTER_SP]);
            prefetched = 0;
        }
        walk.is_caller = !(step.flags & STEP_INTERRUPTED);
    }
    return (struct unwind_result){capacity, UNWIND_TOO_DEEP};
}
