/* Infers a frame's shape by running its code forward, on paper, to a return. The stack pointer is
 * then the CFA, and the link register has come from wherever the return address is now. */
#include "elf/aarch64_code.h"
#include "unwind/instruction.h"
#include "unwind/machine_code.h"

enum {
    FAR_INSTRUCTIONS = 16384,
    NEAR_INSTRUCTIONS = 48, /* enough for a prologue or an epilogue */
    MAX_FORKS = 32,
    MAX_JOINS = 1024,
    WORD = 8,
};
#define PUSH_FOR_LAZY_BINDER 0xa9bf7bf0U /* stp x16, x30, [sp, #-16]! */

/* An address in terms of a register's value where the search began. */
struct frame_address {
    unsigned base; /* REGISTER_SP, REGISTER_FP, or one of the two below */
    int64_t offset;
};
enum { UNCHANGED = 0, UNKNOWN = REGISTER_COUNT };

/* The frame pointer or the link register. */
struct traced_register {
    struct frame_address source; /* where its value was loaded from */
    struct frame_address stored_at;
    struct frame_address stored_source;
};

struct code_path {
    uint64_t address;
    struct frame_address sp, fp_value;
    struct traced_register fp, link;
};

struct return_search {
    struct instruction_reader reader;
    unsigned budget;
    bool passes_calls;
    bool link_is_saved; /* some path gives up the link register's value without saving it */
    bool owns_frame;
    unsigned fork_count, join_count;
    struct code_path forks[MAX_FORKS];
    uint64_t joins[MAX_JOINS];
};

static struct frame_address plus(struct frame_address address, int64_t bytes)
{
    address.offset += bytes;
    return address;
}

static bool is_at(struct frame_address a, struct frame_address b)
{
    return a.base != UNKNOWN && a.base == b.base && a.offset == b.offset;
}

static void replace_link(struct return_search *search, struct code_path *path,
                         struct frame_address source)
{
    search->link_is_saved |= path->link.source.base == UNCHANGED && !path->link.stored_at.base;
    path->link.source = source;
}

static void transfer(struct return_search *search, struct code_path *path, bool loads,
                     unsigned number, struct frame_address place)
{
    struct traced_register *traced = number == REGISTER_FP ? &path->fp : &path->link;
    if (number != REGISTER_FP && number != REGISTER_LINK)
        return;
    if (!loads) {
        /* A later store is a spill of some other value, unless it begins another function. */
        if (!traced->stored_at.base || traced->stored_source.base != UNCHANGED) {
            traced->stored_at = place;
            traced->stored_source = traced->source;
        }
        return;
    }
    struct frame_address source = is_at(place, traced->stored_at) ? traced->stored_source : place;
    if (number == REGISTER_LINK) {
        replace_link(search, path, source);
        return;
    }
    search->owns_frame |= is_at(source, (struct frame_address){REGISTER_FP});
    traced->source = source;
    path->fp_value = (struct frame_address){source.base == UNCHANGED ? REGISTER_FP : UNKNOWN};
}

static bool is_new(struct return_search *search, uint64_t address)
{
    unsigned at = 0;
    while (at < search->join_count && search->joins[at] != address)
        at++;
    if (at < search->join_count || at == MAX_JOINS)
        return false;
    search->joins[search->join_count++] = address;
    return true;
}

/* Returns false where the path ends without a return. */
static bool run_instruction(struct return_search *search, struct code_path *path,
                            const struct instruction *next)
{
    const struct frame_address unknown = {UNKNOWN};
    bool loads = next->effect == EFFECT_LOAD_PAIR;
    path->address += A64_BYTES;
    uint64_t destination = path->address + (uint64_t)next->value;
    switch (next->effect) {
    case EFFECT_STORE_PAIR:
    case EFFECT_LOAD_PAIR:
        transfer(search, path, loads, next->operand, plus(path->sp, next->offset));
        transfer(search, path, loads, next->second_operand, plus(path->sp, next->offset + WORD));
        break;
    case EFFECT_SP_FROM_FP:
        path->sp = plus(path->fp_value, next->value);
        break;
    case EFFECT_CHANGE_SP:
        path->sp = unknown;
        break;
    case EFFECT_FP_FROM_SP:
    case EFFECT_CHANGE_FP:
        path->fp_value = next->effect == EFFECT_CHANGE_FP ? unknown : plus(path->sp, next->value);
        path->fp.source = unknown;
        break;
    case EFFECT_CHANGE_LINK:
    case EFFECT_CALL:
    case EFFECT_CALL_INDIRECT:
        replace_link(search, path, unknown);
        return search->passes_calls || next->effect == EFFECT_CHANGE_LINK;
    case EFFECT_JUMP:
        path->address = destination;
        return is_new(search, destination);
    case EFFECT_BRANCH:
        if (search->fork_count < MAX_FORKS && is_new(search, destination)) {
            struct code_path *fork = &search->forks[search->fork_count++];
            *fork = *path;
            fork->address = destination;
        }
        break;
    default:
        break;
    }
    path->sp.offset += instruction_stack_change(next);
    return next->effect < EFFECT_JUMP_INDIRECT;
}

static step_slot slot_of(struct frame_address source, struct frame_address cfa)
{
    int64_t slot = (source.offset - cfa.offset) / WORD;
    if (source.base == UNCHANGED)
        return 0;
    bool fits = source.base == cfa.base && slot < 0 && slot >= -STEP_SLOT_LOST;
    return (step_slot)(fits ? slot : STEP_SLOT_LOST);
}

static bool step_at_return(const struct code_path *path, struct step *step)
{
    struct frame_address cfa = path->sp;
    *step = (struct step){(int32_t)cfa.offset, STEP_INFERRED, (uint8_t)cfa.base,
                          .return_slot = slot_of(path->link.source, cfa)};
    step_lose_registers(step);
    step->slots[0] = slot_of(path->fp.source, cfa);
    return cfa.base != UNKNOWN && cfa.offset >= 0 && cfa.offset <= INT32_MAX &&
           step->return_slot != STEP_SLOT_LOST;
}

/* A jump through a register is a `switch`, unless it ends an epilogue, a PLT stub or a veneer. */
static bool is_tail_call(const struct module *module, struct code_path *path)
{
    uint32_t before = a64_word_at(module, path->address - A64_BYTES);
    /* add x16, x16, #N, or autia1716 */
    if ((before & 0xffc003ff) != 0x91000210 && before != 0xd503219f)
        return path->link.source.base != UNCHANGED && path->sp.offset > path->link.source.offset;
    if (a64_word_at(module, path->address - 4 * (uint64_t)A64_BYTES) == PUSH_FOR_LAZY_BINDER)
        path->sp.offset += 2 * (int64_t)WORD;
    return true;
}

static bool run_to_return(struct return_search *search, struct code_path *path, struct step *step)
{
    struct instruction next;
    for (; search->budget && instruction_read(&search->reader, path->address, &next);
         search->budget--) {
        if (next.effect == EFFECT_RETURN ||
            (next.effect == EFFECT_JUMP_INDIRECT && is_tail_call(search->reader.module, path)))
            return step_at_return(path, step);
        if (!run_instruction(search, path, &next))
            break;
    }
    return false;
}

static struct step search_from(const struct module *module, uint64_t address, bool is_caller,
                               bool far)
{
    struct return_search search; /* its arrays are large, and need no clearing */
    search.reader = (struct instruction_reader){module};
    search.budget = far ? FAR_INSTRUCTIONS : NEAR_INSTRUCTIONS;
    search.passes_calls = far;
    search.link_is_saved = is_caller;
    search.owns_frame = false;
    search.join_count = 0;
    search.fork_count = 1;
    search.forks[0] = (struct code_path){
        address, {REGISTER_SP}, {REGISTER_FP}, .link.source.base = is_caller ? UNKNOWN : UNCHANGED};
    struct step step;
    while (search.fork_count) {
        struct code_path path = search.forks[--search.fork_count];
        if (run_to_return(&search, &path, &step))
            return step;
    }
    return (struct step){.kind = STEP_FRAME_POINTER,
                         .flags = search.owns_frame      ? STEP_OWNS_FRAME
                                  : search.link_is_saved ? 0
                                                         : STEP_MAY_BE_LEAF};
}

struct step machine_code_infer_step(const struct module *module, uint64_t address, bool is_caller)
{
    return search_from(module, address, is_caller, module->serial);
}

struct step machine_code_search_generated(const struct module *module, uint64_t address)
{
    return search_from(module, address, false, true);
}

static bool changes_base(const struct instruction *next, unsigned base)
{
    if (base == REGISTER_SP)
        return instruction_stack_change(next) || next->effect == EFFECT_SP_FROM_FP ||
               next->effect == EFFECT_CHANGE_SP;
    return next->effect == EFFECT_LOAD_PAIR &&
           (next->operand == REGISTER_FP || next->second_operand == REGISTER_FP);
}

void machine_code_correct_step(const struct module *module, uint64_t address, struct step *step,
                               struct module_range *span)
{
    /* Straight code that leaves the frame alone has one step, whatever that is. */
    uint64_t reach = (uint64_t)NEAR_INSTRUCTIONS * A64_BYTES;
    uint64_t first = address - MIN(address - span->address, reach), start = first;
    uint64_t last = MIN(span->address + span->size, address + reach), end = address;
    struct instruction_reader reader = {module};
    struct instruction next;
    bool outdated = false;
    int64_t moved = 0;
    for (uint64_t here = first; here < last && instruction_read(&reader, here, &next);
         here += A64_BYTES) {
        end = here + A64_BYTES;
        if (next.effect == EFFECT_NONE)
            continue;
        if (here >= address)
            break;
        start = end;
        outdated = next.effect < EFFECT_CALL && (outdated || changes_base(&next, step->base));
        moved = outdated ? moved + instruction_stack_change(&next) : 0;
    }
    *span = (struct module_range){start, end > address ? end - start : 0};

    struct step inferred = search_from(module, address, false, outdated);
    if (inferred.kind == STEP_INFERRED) {
        if (inferred.base != step->base || inferred.cfa_offset != step->cfa_offset ||
            inferred.return_slot != step->return_slot) {
            *step = inferred;
            step->kind = STEP_SIMPLE;
        }
    } else if (step->base == REGISTER_SP && moved < 0) {
        step->cfa_offset = (int32_t)(step->cfa_offset - moved); /* in a prologue */
    } else if (outdated) {
        *step = (struct step){.kind = STEP_STUCK};
    }
}
