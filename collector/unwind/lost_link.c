#include "unwind/lost_link.h"

#include "elf/cfi_index.h"
#include "unwind/go_table.h"
#include "unwind/instruction.h"
#include "unwind/machine_code.h"

enum { MAX_FRAME_BYTES = 2048, MAX_INSTRUCTIONS = 16384, MAX_TAIL_CALLS = 2, WORD = 8 };

/* Its addresses are the process's. */
struct mapped_function {
    const struct unwind_region *region;
    uint64_t start, end;
};

struct link_search {
    struct unwind_space space;
    struct stack_copy *stack;
    struct mapped_function leaf;
    uint64_t cfa;
    uint64_t candidate; /* the word of the stack that is being tried */
    unsigned budget;
};

static const struct unwind_region *binary_at(const struct link_search *search, uint64_t address)
{
    const struct unwind_region *region = search->space.find(search->space.context, address);
    return region && region->module && region->module->serial ? region : NULL;
}

static bool function_at(const struct link_search *search, uint64_t address,
                        struct mapped_function *function)
{
    const struct unwind_region *region = binary_at(search, address);
    struct cfi_description description = {0};
    if (!region || (!go_table_function(region->module, address - region->bias, &description.code) &&
                    !cfi_index_find(region->module, address - region->bias, &description)))
        return false;
    uint64_t start = description.code.address + region->bias;
    *function = (struct mapped_function){region, start, start + description.code.size};
    return true;
}

/* Where a branch to `address` ends up, which for a PLT stub is in another binary. */
static uint64_t past_stub(const struct link_search *search, const struct unwind_region *region,
                          uint64_t address)
{
    const struct stack_copy *stack = search->stack;
    uint64_t slot = machine_code_stub_slot(region->module, address - region->bias), bound;
    return slot && stack->read_beyond &&
                   stack->read_beyond(stack->context, slot + region->bias, &bound, sizeof bound)
               ? bound
               : address;
}

static bool saves_link_at_candidate(const struct link_search *search,
                                    const struct unwind_region *region, uint64_t address)
{
    struct module_range span;
    address -= region->bias;
    struct step step = step_derive(region->module, address, STEP_FOR_CALLER, &span);
    struct step depth = {.kind = STEP_SIMPLE};
    if (step.base == REGISTER_FP)
        depth = step_derive(region->module, address, STEP_FOR_FRAME_DEPTH, &span);
    int64_t offset = (int64_t)depth.cfa_offset + step.cfa_offset + (int64_t)step.return_slot * WORD;
    return step.kind == STEP_SIMPLE && depth.kind == STEP_SIMPLE && step.return_slot &&
           search->cfa + (uint64_t)offset == search->candidate;
}

/* The return address of a fitting call in the function at `entry`, or in one that it jumps to. */
static uint64_t find_call(struct link_search *search, uint64_t entry, unsigned tail_calls)
{
    struct mapped_function function;
    if (!function_at(search, entry, &function))
        return 0;
    const struct unwind_region *region = function.region;
    struct instruction_reader reader = {region->module};
    struct instruction next;
    for (uint64_t here = function.start; here < function.end && search->budget &&
                                         instruction_read(&reader, here - region->bias, &next);) {
        search->budget--;
        here += next.length;
        uint64_t target = here + (uint64_t)next.value, found = 0;
        if (next.effect == EFFECT_CALL && past_stub(search, region, target) == search->leaf.start &&
            saves_link_at_candidate(search, region, here))
            return here;
        if (next.effect == EFFECT_JUMP && tail_calls < MAX_TAIL_CALLS &&
            (target < function.start || target >= function.end))
            found = find_call(search, past_stub(search, region, target), tail_calls + 1);
        if (found)
            return found;
    }
    return 0;
}

bool lost_link_find(struct unwind_space space, struct stack_copy *stack, uint64_t ip, uint64_t cfa,
                    uint64_t *return_address)
{
    struct link_search search = {space, stack, .cfa = cfa, .budget = MAX_INSTRUCTIONS};
    if (!function_at(&search, ip, &search.leaf))
        return false;
    uint64_t value, callee;
    for (search.candidate = cfa; search.candidate - cfa < MAX_FRAME_BYTES && search.budget &&
                                 stack_copy_read(stack, search.candidate, WORD, &value);
         search.candidate += WORD) {
        value = return_address_strip(value);
        const struct unwind_region *region = binary_at(&search, value - 1);
        if (!region ||
            machine_code_call_before(region->module, value - region->bias, &callee) != CALL_DIRECT)
            continue;
        *return_address = find_call(&search, past_stub(&search, region, callee + region->bias), 0);
        if (*return_address)
            return true;
    }
    return false;
}
