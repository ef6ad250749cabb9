/* Recognizes the `svc` instruction. */
#include "elf/aarch64_code.h"
#include "sampler/perf/syscall_sites.h"
#include "unwind/instruction.h"
#include "unwind/unwinder.h"

enum { LEAD_BYTES = 12 * A64_BYTES, NEARBY_BYTES = 128 * A64_BYTES };

static long number_of_call(const struct module *module, uint64_t address)
{
    for (uint64_t back = A64_BYTES; back <= LEAD_BYTES; back += A64_BYTES) {
        uint32_t word = a64_word_at(module, address - back);
        if ((word & 0x7fe0001f) == 0x52800008) /* mov x8, #N */
            return a64_field(word, 5, 16);
        if ((word & 0x7fe0ffff) == 0x2a0003e8 || word == A64_SYSTEM_CALL) /* mov x8, xN */
            break;
    }
    return SYSCALL_UNKNOWN;
}

/* A call leaves no trace in the registers, so a thread that has jumped past the site, or past the
 * breakpoint before it, could not be told from one that was inside the call. */
static bool is_usable_site(const struct module *module, uint64_t address)
{
    if (a64_word_at(module, address) != A64_SYSTEM_CALL)
        return false;
    struct instruction_reader reader = {module};
    struct instruction next;
    for (uint64_t here = address - MIN(address, NEARBY_BYTES); here < address + NEARBY_BYTES;
         here += A64_BYTES)
        if (instruction_read(&reader, here, &next) &&
            (next.effect == EFFECT_JUMP || next.effect == EFFECT_BRANCH) &&
            here + A64_BYTES + (uint64_t)next.value - address <= A64_BYTES)
            return false;
    /* No breakpoint may lie on another call. */
    return a64_word_at(module, address - A64_BYTES) != A64_SYSTEM_CALL &&
           a64_word_at(module, address + A64_BYTES) != A64_SYSTEM_CALL;
}

bool syscall_site_find(const struct module *module, uint64_t *address, uint64_t end, long *number)
{
    uint8_t scratch[4096];
    struct cursor code = {0};
    for (*address += -*address % A64_BYTES; *address < end; *address += A64_BYTES) {
        if (!cursor_left(&code))
            code = module_view(module, *address, scratch, sizeof scratch);
        if (!cursor_left(&code))
            *address += sizeof scratch - A64_BYTES;
        else if (cursor_u32(&code) == A64_SYSTEM_CALL && is_usable_site(module, *address)) {
            *number = number_of_call(module, *address);
            return true;
        }
    }
    return false;
}

bool syscall_site_just_returned(struct target *target, int32_t pid,
                                const struct registers *registers)
{
    uint64_t address = registers->values[REGISTER_IP] - A64_BYTES;
    const struct unwind_region *code =
        registers->known ? target_next_code(target, pid, address, false) : NULL;
    return code && code->start <= address && is_usable_site(code->module, address - code->bias);
}
