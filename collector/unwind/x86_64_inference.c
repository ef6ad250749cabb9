/* Infers a frame's shape by running its code forward, on paper, to a return: whatever the code
 * does to the stack pointer on the way must end at the return address. */
#include "unwind/instruction.h"
#include "unwind/machine_code.h"

enum {
    MAX_INSTRUCTIONS = 16384,
    MAX_GENERATED_INSTRUCTIONS = 24, /* enough for a prologue or an epilogue */
    MAX_PENDING = 32,
    MAX_VISITED = 1024,
};

/* An address in terms of a register's value where the search began. */
struct place {
    unsigned base; /* REGISTER_SP, REGISTER_FP, or one of the two below */
    int64_t offset;
};
enum { PLACE_NONE = 0, PLACE_LOST = REGISTER_COUNT };

struct path {
    uint64_t address;
    struct place sp;
    struct place fp;
    struct place at_call;                 /* the highest stack pointer at a call */
    struct place pushed[PRESERVED_COUNT]; /* where this path put the value it began with */
    struct place loaded[PRESERVED_COUNT]; /* where the register's present value came from */
    bool after_addition;                  /* which is how a switch finds its destination */
    bool sp_from_elsewhere; /* it was set to a value that we lack, with no push since */
};

struct search {
    struct instruction_reader reader;
    int64_t word;
    unsigned budget;
    bool passes_calls;
    unsigned pending_count;
    unsigned visited_count;
    struct step likely; /* from evidence weaker than a return */
    bool owns_frame;
    struct path pending[MAX_PENDING];
    uint64_t visited[MAX_VISITED];
};

static bool same_place(struct place a, struct place b)
{
    return a.base == b.base && a.offset == b.offset;
}

static struct place moved(struct place place, int64_t distance)
{
    return (struct place){place.base, place.offset + distance};
}

static unsigned preserved_index(unsigned number)
{
    unsigned index = 0;
    while (index < PRESERVED_COUNT && architecture.preserved[index] != number)
        index++;
    return index;
}

static void load(struct path *path, unsigned number, struct place from)
{
    if (number == REGISTER_SP)
        path->sp.base = PLACE_LOST;
    unsigned index = preserved_index(number);
    if (index == PRESERVED_COUNT)
        return;
    bool as_it_began = from.base != PLACE_LOST && same_place(from, path->pushed[index]);
    path->loaded[index] = as_it_began ? (struct place){PLACE_NONE} : from;
    if (number == REGISTER_FP)
        path->fp = (struct place){as_it_began ? REGISTER_FP : PLACE_LOST};
}

static void push(struct path *path, unsigned number, int64_t word)
{
    path->sp.offset -= word;
    path->sp_from_elsewhere = false;
    unsigned index = preserved_index(number);
    if (index < PRESERVED_COUNT && path->loaded[index].base == PLACE_NONE &&
        path->pushed[index].base == PLACE_NONE)
        path->pushed[index] = path->sp;
}

static void pop(struct path *path, unsigned number, int64_t word)
{
    load(path, number, path->sp);
    path->sp.offset += word;
}

/* The step, supposing that the path's stack pointer is at the return address. */
static bool conclude(const struct path *path, int64_t word, struct step *step)
{
    struct place cfa = moved(path->sp, word);
    if (cfa.base == PLACE_LOST || cfa.offset < word || cfa.offset > INT32_MAX)
        return false;
    /* No function calls with its own return address on top of the stack. That call never came
     * back, and the path has run on into the next function. */
    if (path->sp.base == path->at_call.base && path->sp.offset <= path->at_call.offset)
        return false;
    *step = (struct step){(int32_t)cfa.offset, STEP_INFERRED, (uint8_t)cfa.base};
    for (unsigned i = 0; i < PRESERVED_COUNT; i++) {
        int64_t slot = (path->loaded[i].offset - cfa.offset) / word;
        if (path->loaded[i].base == cfa.base && slot < 0 && slot >= INT8_MIN)
            step->slots[i] = (int8_t)slot;
        else if (path->loaded[i].base != PLACE_NONE)
            step->slots[i] = STEP_SLOT_LOST;
    }
    return true;
}

static void suspect(struct search *search, const struct path *path)
{
    if (search->likely.kind != STEP_INFERRED && !search->likely.flags)
        conclude(path, search->word, &search->likely);
}

static void set_frame_pointer(struct search *search, struct path *path, int64_t offset,
                              bool is_first)
{
    if (offset == 0 && (is_first || same_place(path->sp, path->pushed[0]))) {
        struct path before_prologue = *path;
        pop(&before_prologue, REGISTER_FP, search->word);
        suspect(search, &before_prologue);
    }
    path->fp = moved(path->sp, offset);
    path->loaded[0].base = PLACE_LOST;
}

static bool visit(struct search *search, uint64_t address)
{
    for (unsigned i = 0; i < search->visited_count; i++)
        if (search->visited[i] == address)
            return false;
    if (search->visited_count == MAX_VISITED)
        return false;
    search->visited[search->visited_count++] = address;
    return true;
}

/* Paths that make no call are the surest, so one that does goes to the back of the line. */
static bool pass_call(struct search *search, struct path *path, const struct instruction *call)
{
    if (call->effect == EFFECT_CALL && call->value == 0 && search->reader.module->layout.narrow) {
        path->sp.offset -= search->word; /* this is how 32-bit code fetches its own address */
        return true;
    }
    if (!search->passes_calls)
        return false;
    if (path->sp.base != path->at_call.base || path->sp.offset > path->at_call.offset)
        path->at_call = path->sp;
    if (search->pending_count == MAX_PENDING)
        return true;
    memmove(search->pending + 1, search->pending, search->pending_count++ * sizeof *path);
    search->pending[0] = *path;
    return false;
}

/* Returns false where the path ends without a return. */
static bool advance(struct search *search, struct path *path, const struct instruction *next,
                    bool is_first)
{
    path->address += next->length;
    uint64_t destination = path->address + (uint64_t)next->value;
    switch (next->effect) {
    case EFFECT_NONE:
        break;
    case EFFECT_PUSH:
        push(path, next->operand, search->word);
        break;
    case EFFECT_POP:
        pop(path, next->operand, search->word);
        break;
    case EFFECT_ADD_TO_SP:
        path->sp.offset += next->value;
        break;
    case EFFECT_SP_FROM_FP:
        path->sp = moved(path->fp, next->value);
        break;
    case EFFECT_FP_FROM_SP:
        set_frame_pointer(search, path, next->value, is_first);
        break;
    case EFFECT_LOAD_FP:
        load(path, REGISTER_FP, moved(path->sp, next->value));
        break;
    case EFFECT_LEAVE:
        path->sp = path->fp;
        pop(path, REGISTER_FP, search->word);
        break;
    case EFFECT_CHANGE_SP:
        path->sp_from_elsewhere = true;
        path->sp.base = PLACE_LOST;
        break;
    case EFFECT_CHANGE_FP:
        load(path, REGISTER_FP, (struct place){PLACE_LOST});
        break;
    case EFFECT_CALL:
    case EFFECT_CALL_INDIRECT:
        return pass_call(search, path, next);
    case EFFECT_JUMP:
        path->address = destination;
        return visit(search, destination);
    case EFFECT_BRANCH:
        if (search->pending_count < MAX_PENDING && visit(search, destination)) {
            search->pending[search->pending_count] = *path;
            search->pending[search->pending_count++].address = destination;
        }
        break;
    case EFFECT_JUMP_INDIRECT: /* a tail call, unless it is a switch */
        if (search->reader.module->serial && !path->after_addition)
            suspect(search, path);
        return false;
    default:
        return false;
    }
    return true;
}

/* Generated functions may pop their callers' arguments, and have data after a call that never
 * returns. So beyond a call, only an epilogue that restores the frame pointer last is believed. */
static bool is_credible(const struct search *search, const struct path *path,
                        const struct step *step)
{
    return search->reader.module->serial || path->at_call.base == PLACE_NONE ||
           step->slots[0] == -2;
}

/* The head of a PLT pushes one slot and jumps through the next, to the loader's lazy binder. That
 * takes two words off the stack. Only the GNU linkers describe this in their tables. */
static bool enters_lazy_binder(const struct module *module, uint64_t jump_address)
{
    enum { PUSH_SLOT = 0x35ff, JUMP_TO_SLOT = 0x25ff, EACH_BYTES = 6, SLOT_BYTES = 8 };
    uint8_t scratch[2 * EACH_BYTES];
    struct cursor code = module_view(module, jump_address - EACH_BYTES, scratch, sizeof scratch);
    if (cursor_u16(&code) != PUSH_SLOT)
        return false;
    uint32_t pushed = cursor_u32(&code);
    return cursor_u16(&code) == JUMP_TO_SLOT &&
           cursor_u32(&code) + EACH_BYTES == pushed + SLOT_BYTES;
}

static bool follow(struct search *search, struct path *path, uint64_t start, struct step *step)
{
    struct instruction next;
    while (search->budget && instruction_read(&search->reader, path->address, &next)) {
        search->budget--;
        if (next.effect == EFFECT_JUMP_TO_SLOT &&
            enters_lazy_binder(search->reader.module, path->address))
            path->sp.offset += 2 * search->word;
        if (next.effect == EFFECT_RETURN || next.effect == EFFECT_JUMP_TO_SLOT) {
            if (path->sp.base == PLACE_LOST && path->sp_from_elsewhere)
                search->likely = (struct step){.kind = STEP_FRAME_POINTER, .flags = STEP_REALIGNED};
            return conclude(path, search->word, step) && is_credible(search, path, step);
        }
        if (!advance(search, path, &next, path->address == start))
            break;
        path->after_addition = next.adds_registers;
        search->owns_frame |= same_place(path->loaded[0], (struct place){REGISTER_FP});
    }
    return false;
}

static struct step infer(const struct module *module, uint64_t address, bool is_caller,
                         bool thorough)
{
    struct search search; /* its arrays are large, and need no clearing */
    search.reader = (struct instruction_reader){module};
    search.word = module_word_bytes(module);
    search.budget = thorough ? MAX_INSTRUCTIONS : MAX_GENERATED_INSTRUCTIONS;
    search.passes_calls = thorough;
    search.likely = (struct step){.kind = STEP_FRAME_POINTER};
    search.owns_frame = false;
    search.visited_count = 0;
    search.pending_count = 1;
    search.pending[0] = (struct path){
        address, {REGISTER_SP}, {REGISTER_FP}, {is_caller ? REGISTER_SP : PLACE_NONE}};
    while (search.pending_count) {
        struct path path = search.pending[--search.pending_count];
        struct step step;
        if (follow(&search, &path, address, &step))
            return step;
    }
    if (search.owns_frame)
        search.likely.flags |= STEP_OWNS_FRAME;
    return search.likely;
}

struct step machine_code_infer_step(const struct module *module, uint64_t address, bool is_caller)
{
    return infer(module, address, is_caller, module->serial);
}

struct step machine_code_search_generated(const struct module *module, uint64_t address)
{
    return infer(module, address, false, true);
}
