/* The fixed sequences of AArch64 code that mark calls, new threads and returns from signals. */
#include "elf/aarch64_code.h"
#include "unwind/instruction.h"
#include "unwind/machine_code.h"

enum { THREAD_START_BYTES = 12 * A64_BYTES };

enum call_kind machine_code_call_before(const struct module *module, uint64_t address,
                                        uint64_t *callee)
{
    uint8_t scratch[A64_BYTES];
    struct instruction call;
    if (address % A64_BYTES)
        return CALL_NONE;
    if (!instruction_decode(module_view(module, address - A64_BYTES, scratch, sizeof scratch),
                            false, &call))
        return CALL_UNREADABLE;
    if (call.effect != EFFECT_CALL)
        return call.effect == EFFECT_CALL_INDIRECT ? CALL_INDIRECT : CALL_NONE;
    if (callee)
        *callee = address + (uint64_t)call.value;
    return CALL_DIRECT;
}

/* The address of the call by which the child of a clone() that returns to `address` starts, or 0.
 * The parent returns at once, and the child's code follows: it loads its function from registers or
 * its new stack, and never saves the link register. */
static uint64_t first_call_of_thread(const struct module *module, uint64_t address)
{
    if (a64_word_at(module, address - A64_BYTES) != A64_SYSTEM_CALL)
        return 0;
    struct instruction_reader reader = {module};
    struct instruction next;
    bool parent_left = false;
    for (uint64_t here = address;
         here < address + THREAD_START_BYTES && instruction_read(&reader, here, &next);
         here += A64_BYTES) {
        if (next.effect == EFFECT_CALL_INDIRECT)
            return parent_left ? here : 0;
        if (next.effect == EFFECT_LOAD_PAIR || next.effect == EFFECT_STORE_PAIR ||
            next.effect == EFFECT_CALL)
            return 0;
        parent_left |= next.effect == EFFECT_RETURN;
    }
    return 0;
}

bool machine_code_starts_thread(const struct module *module, uint64_t address)
{
    for (uint64_t back = A64_BYTES; back <= THREAD_START_BYTES; back += A64_BYTES)
        if (first_call_of_thread(module, address - back) == address - A64_BYTES)
            return true;
    return false;
}

bool machine_code_follows_clone(const struct module *module, uint64_t address)
{
    return first_call_of_thread(module, address);
}

bool machine_code_returns_from_signal(const struct module *module, uint64_t address)
{
    if (a64_word_at(module, address) == A64_SYSTEM_CALL)
        address -= A64_BYTES;
    return a64_word_at(module, address) == 0xd2801168 && /* mov x8, #SYS_rt_sigreturn */
           a64_word_at(module, address + A64_BYTES) == A64_SYSTEM_CALL;
}

uint64_t machine_code_stub_slot(const struct module *module, uint64_t address)
{
    uint8_t scratch[3 * A64_BYTES];
    return a64_stub_slot(module_view(module, address, scratch, sizeof scratch), address);
}
