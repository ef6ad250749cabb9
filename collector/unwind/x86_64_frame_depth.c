/* Recovers a frame pointer from the stack pointer, by reading the function from its first
 * instruction to its last and keeping count of what it has put on the stack. */
#include "base/id_map.h"
#include "unwind/instruction.h"
#include "unwind/machine_code.h"

enum { MAX_FUNCTION_BYTES = 1 << 20, NO_FRAME = INT32_MAX };

struct sweep {
    int64_t word;
    int64_t depth;         /* NO_FRAME before the prologue and after an epilogue */
    int64_t settled_depth; /* at the latest jump inside the frame, where no arguments are pending */
    uint64_t last_growth;  /* the address of the instruction that last lowered the stack pointer */
    struct id_map targets; /* the depth at each place that is jumped to from above */
};

static void deepen(struct sweep *sweep, uint64_t address, int64_t bytes)
{
    if (sweep->depth == NO_FRAME)
        return;
    if (bytes > 0)
        sweep->last_growth = address;
    sweep->depth += bytes;
    if (sweep->depth < 0 || sweep->depth > NO_FRAME)
        sweep->depth = NO_FRAME;
}

static bool note_jump(struct sweep *sweep, uint64_t from, uint64_t to)
{
    /* A loop that begins by lowering the stack pointer is probing a large frame, page by page. */
    if (to == sweep->last_growth && from - to < 32)
        return false;
    if (sweep->depth != NO_FRAME)
        sweep->settled_depth = sweep->depth;
    if (to > from)
        id_map_put(&sweep->targets, to, (uint32_t)sweep->depth);
    return true;
}

/* Returns false on finding that the frame's size varies. */
static bool take(struct sweep *sweep, uint64_t address, const struct instruction *next)
{
    uint64_t end = address + next->length;
    switch (next->effect) {
    case EFFECT_PUSH:
        deepen(sweep, address, sweep->word);
        return true;
    case EFFECT_CALL: /* 32-bit code fetches its own address by calling the next instruction */
        deepen(sweep, address, next->value == 0 && sweep->word == 4 ? sweep->word : 0);
        return true;
    case EFFECT_POP:
        deepen(sweep, address, -sweep->word);
        return true;
    case EFFECT_ADD_TO_SP:
        deepen(sweep, address, -next->value);
        return true;
    case EFFECT_FP_FROM_SP:
        sweep->depth = next->value >= 0 ? next->value : NO_FRAME;
        return true;
    case EFFECT_SP_FROM_FP:
        sweep->depth = next->value <= 0 ? MIN(-next->value, NO_FRAME) : NO_FRAME;
        return true;
    case EFFECT_LEAVE:
        sweep->depth = NO_FRAME;
        return true;
    case EFFECT_CHANGE_SP:
        return false;
    case EFFECT_BRANCH:
        return note_jump(sweep, end, end + (uint64_t)next->value);
    case EFFECT_JUMP:
        if (!note_jump(sweep, end, end + (uint64_t)next->value))
            return false;
        sweep->depth = sweep->settled_depth;
        return true;
    case EFFECT_JUMP_INDIRECT:
        if (sweep->depth != NO_FRAME)
            sweep->settled_depth = sweep->depth;
        sweep->depth = sweep->settled_depth;
        return true;
    case EFFECT_JUMP_TO_SLOT:
    case EFFECT_RETURN:
    case EFFECT_TRAP:
        sweep->depth = sweep->settled_depth;
        return true;
    default:
        return true;
    }
}

bool machine_code_frame_depth(const struct module *module, struct module_range function,
                              uint64_t address, int32_t *depth)
{
    struct instruction_reader reader = {module};
    struct sweep sweep = {module_word_bytes(module), NO_FRAME, NO_FRAME};
    int64_t found = NO_FRAME;
    bool fixed = function.size <= MAX_FUNCTION_BYTES;
    for (uint64_t here = function.address; fixed && here - function.address < function.size;) {
        uint32_t known = id_map_get(&sweep.targets, here);
        if (known != NO_ID)
            sweep.depth = known;
        struct instruction next;
        fixed = instruction_read(&reader, here, &next) && take(&sweep, here, &next);
        here += next.length;
        if (here == address)
            found = sweep.depth;
    }
    id_map_free(&sweep.targets);
    *depth = (int32_t)found;
    return fixed && found != NO_FRAME;
}
