#include "target/runtimes/hotspot/frames.h"

#include "target/runtimes/hotspot/processor.h"
#include "unwind/machine_code.h"

enum { WORD_BYTES = 8, LINK_BYTES = 2 * WORD_BYTES };
/* A method has at most 65,535 local variables. */
enum { MAX_FRAME_BYTES = 1 << 20, MAX_SEARCHED_BYTES = 256 };

struct java_caller {
    uint64_t ip, sp, fp;
    bool fp_known;
};

static bool get_register(const struct unwind_cursor *at, unsigned number, uint64_t *value)
{
    bool known = number < REGISTER_COUNT && at->registers->known & REGISTER_BIT(number);
    *value = known ? at->registers->values[number] : 0;
    return known;
}

static bool get_word(const struct unwind_cursor *at, uint64_t address, uint64_t *value)
{
    return stack_copy_read(at->stack, address, WORD_BYTES, value);
}

static bool get_slot(const struct unwind_cursor *at, uint64_t fp, uint64_t slot, uint64_t *value)
{
    return get_word(at, fp - slot * WORD_BYTES, value);
}

static void note(const struct unwind_cursor *at, const struct code_blob *blob, uint32_t place)
{
    at->frame->note = ((uint64_t)blob->kind + 1) << 32 | place;
}

/* The interpreter plants its return addresses, and so does deoptimization, among a method's stubs.
 * A virtual thread whose outer frames are still in the heap has one that fails here. */
static bool may_return_to(struct code_blobs *blobs, uint64_t address)
{
    struct code_blob *blob = code_blobs_find(blobs, address);
    if (!blob || blob->kind == BLOB_INTERPRETER)
        return blob;
    if (blob->kind == BLOB_NMETHOD &&
        (address >= blob->stubs || code_blobs_place_at(blobs, blob, address) != NO_ID))
        return true;
    enum call_kind call = machine_code_call_before(blobs->methods.vm->memory, address, NULL);
    return call != CALL_NONE;
}

static enum unwind_verdict enter(const struct unwind_cursor *at, struct java_caller caller)
{
    struct registers *registers = at->registers;
    if (caller.sp - registers->values[REGISTER_SP] > MAX_FRAME_BYTES)
        return UNWIND_STUCK;
    registers->values[REGISTER_IP] = caller.ip;
    registers->values[REGISTER_SP] = caller.sp;
    registers->values[REGISTER_FP] = caller.fp;
    registers->known = REGISTER_BIT(REGISTER_IP) | REGISTER_BIT(REGISTER_SP) |
                       (caller.fp_known ? REGISTER_BIT(REGISTER_FP) : 0);
    return UNWIND_STEPPED;
}

/* The caller of a frame that ends at `end`. */
static bool find_linked(const struct unwind_cursor *at, uint64_t end, struct java_caller *caller)
{
    *caller = (struct java_caller){.sp = end, .fp_known = true};
    return get_word(at, end - LINK_BYTES, &caller->fp) &&
           get_word(at, end - WORD_BYTES, &caller->ip);
}

/* For a caller that was guessed: compiled code must have its own return address where it belongs.
 */
static bool is_credible(struct code_blobs *blobs, const struct unwind_cursor *at,
                        const struct java_caller *caller)
{
    struct java_caller next;
    const struct code_blob *blob = code_blobs_find(blobs, caller->ip);
    return blob && may_return_to(blobs, caller->ip) &&
           (blob->kind != BLOB_NMETHOD || !find_linked(at, caller->sp + blob->frame_bytes, &next) ||
            may_return_to(blobs, next.ip));
}

/* Where the return address is straight after a call. */
static bool get_return_address(const struct unwind_cursor *at, uint64_t *address)
{
    return get_register(at, REGISTER_AFTER_CALL, address) ||
           get_word(at, at->registers->values[REGISTER_SP], address);
}

/* The caller of code that has done nothing to the stack since the call. */
static bool find_frameless(struct code_blobs *blobs, const struct unwind_cursor *at,
                           struct java_caller *caller)
{
    caller->sp = at->registers->values[REGISTER_SP] + CALL_PUSHES_BYTES;
    caller->fp_known = get_register(at, REGISTER_FP, &caller->fp);
    return get_return_address(at, &caller->ip) && is_credible(blobs, at, caller);
}

static bool find_handed_over(struct code_blobs *blobs, const struct unwind_cursor *at,
                             struct java_caller *caller)
{
    static const struct hotspot_handover handovers[] = HOTSPOT_HANDOVERS;
    uint64_t sp = at->registers->values[REGISTER_SP];
    caller->fp_known = get_register(at, REGISTER_FP, &caller->fp);
    for (size_t i = 0; i < COUNT_OF(handovers); i++) {
        if (!get_register(at, handovers[i].caller_sp, &caller->sp) ||
            caller->sp - sp > MAX_FRAME_BYTES)
            continue;
        if ((get_return_address(at, &caller->ip) && is_credible(blobs, at, caller)) ||
            (get_register(at, handovers[i].return_address, &caller->ip) &&
             is_credible(blobs, at, caller))) {
            /* The register may be stale, which is harmless if the frame pointer leads on. */
            const struct code_blob *blob = code_blobs_find(blobs, caller->ip);
            caller->sp = blob && blob->frame_bytes ? caller->sp : sp;
            return true;
        }
    }
    return false;
}

static uint32_t interpreted_place(struct code_blobs *blobs, const struct unwind_cursor *at,
                                  uint64_t fp)
{
    uint64_t address, saved, live;
    if (!get_slot(at, fp, SLOT_METHOD, &address) || !get_slot(at, fp, SLOT_BYTECODE, &saved))
        return NO_ID;
    uint32_t method = java_methods_find(&blobs->methods, address);
    if (method == NO_ID)
        return NO_ID;
    /* The frame's copy is brought up to date only for a call. */
    struct module_range code = blobs->methods.methods.items[method].bytecodes;
    bool is_live = get_register(at, REGISTER_BYTECODE, &live) && live - code.address < code.size;
    return java_methods_interpreted_place(&blobs->methods, method, is_live ? live : saved);
}

/* The kernel does not tell a blocked thread's frame pointer, and a native method need not have
 * saved it. The last fixed slot of that method's frame points at itself. */
static bool find_frame_pointer(const struct unwind_cursor *at, uint64_t *fp)
{
    uint64_t sp = at->registers->values[REGISTER_SP], value;
    for (uint64_t slot = sp; slot - sp < MAX_SEARCHED_BYTES; slot += WORD_BYTES) {
        *fp = slot + (uint64_t)SLOT_LAST_FIXED * WORD_BYTES;
        if (get_word(at, slot, &value) && value == slot)
            return true;
    }
    return false;
}

/* The time in which a frame is being built or taken down goes to the caller. */
static enum unwind_verdict leave_interpreter(struct code_blobs *blobs, const struct code_blob *blob,
                                             struct unwind_cursor *at)
{
    struct java_caller caller;
    uint64_t sp = at->registers->values[REGISTER_SP], fp;
    if (!get_register(at, REGISTER_FP, &fp) && !find_frame_pointer(at, &fp))
        return UNWIND_STUCK;
    bool is_partial = !at->is_caller && fp - sp < (uint64_t)SLOT_LAST_FIXED * WORD_BYTES;
    if (!at->is_caller && !is_partial && find_handed_over(blobs, at, &caller))
        return enter(at, caller);
    if (fp - sp > MAX_FRAME_BYTES || !find_linked(at, fp + LINK_BYTES, &caller) ||
        !(fp == sp ? get_register(at, REGISTER_CALLER_SP, &caller.sp)
                   : get_slot(at, fp, SLOT_CALLER_SP, &caller.sp)) ||
        caller.sp <= fp)
        return UNWIND_STUCK;
    if (!is_partial) {
        note(at, blob, interpreted_place(blobs, at, fp));
        if (java_frame_place(at->frame) == NO_ID)
            return UNWIND_STUCK;
    }
    return may_return_to(blobs, caller.ip) ? enter(at, caller) : UNWIND_STUCK;
}

static uint32_t compiled_place(struct code_blobs *blobs, struct code_blob *nmethod,
                               const struct unwind_cursor *at)
{
    uint64_t ip = at->registers->values[REGISTER_IP];
    if (at->is_caller && ip >= nmethod->stubs)
        get_word(at, at->registers->values[REGISTER_SP] + nmethod->original_pc_at, &ip);
    uint32_t place = at->is_caller ? code_blobs_place_at(blobs, nmethod, ip) : NO_ID;
    return place == NO_ID ? code_blobs_place_near(blobs, nmethod, ip) : place;
}

/* The instructions tell best where a prologue or an epilogue has got to. */
static bool is_in_whole_frame(const struct code_blob *blob, const struct unwind_cursor *at)
{
    return at->is_caller ||
           (at->registers->values[REGISTER_IP] >= blob->frame_complete && !at->returns_soon);
}

enum unwind_verdict java_frames_step(struct code_blobs *blobs, struct unwind_cursor *at)
{
    uint64_t ip = at->registers->values[REGISTER_IP], sp = at->registers->values[REGISTER_SP], fp;
    struct code_blob *blob = code_blobs_find(blobs, ip);
    struct java_caller caller;
    if (!blob)
        return UNWIND_UNDECIDED;
    note(at, blob, NO_ID);
    if (blob->kind == BLOB_INTERPRETER)
        return leave_interpreter(blobs, blob, at);
    if (blob->kind == BLOB_NMETHOD)
        note(at, blob, compiled_place(blobs, blob, at));
    if (!at->is_caller &&
        (blob->kind == BLOB_DISPATCH || blob->kind == BLOB_ADAPTER ||
         (blob->kind == BLOB_NMETHOD && (ip >= blob->stubs || !blob->frame_bytes))))
        return find_frameless(blobs, at, &caller) ||
                       (blob->kind == BLOB_ADAPTER && find_handed_over(blobs, at, &caller))
                   ? enter(at, caller)
                   : UNWIND_STUCK;
    if (!is_in_whole_frame(blob, at))
        return UNWIND_UNDECIDED;
    if (blob->frame_bytes) {
        if (!find_linked(at, sp + blob->frame_bytes, &caller))
            return UNWIND_STUCK;
        return may_return_to(blobs, caller.ip) ? enter(at, caller)
               : at->is_caller                 ? UNWIND_STUCK
                                               : UNWIND_UNDECIDED;
    }
    /* Any other stub keeps a frame pointer while it calls. Native code calls Java through one. */
    if (!at->is_caller || !get_register(at, REGISTER_FP, &fp))
        return UNWIND_UNDECIDED;
    return find_linked(at, fp + LINK_BYTES, &caller) ? enter(at, caller) : UNWIND_STUCK;
}
