/* Recognizes the `syscall` instruction in 64-bit code. */
#include <string.h>

#include "sampler/perf/syscall_sites.h"
#include "unwind/instruction.h"

enum { SYSCALL_BYTES = 2, LEAD_BYTES = 48, MOVE_TO_EAX = 0xb8 };

/* The two bytes also occur inside other instructions. Decoding from a little earlier falls into
 * step with the real ones, and passes the instruction that loads the call's number. */
static bool is_instruction(const struct module *module, uint64_t address, long *number)
{
    uint8_t bytes[LEAD_BYTES];
    *number = SYSCALL_UNKNOWN;
    if (module->read(module->context, address - LEAD_BYTES, bytes, LEAD_BYTES) != LEAD_BYTES)
        return true;
    struct instruction instruction;
    for (size_t at = 0; at < LEAD_BYTES; at += instruction.length) {
        struct cursor code = cursor_over(bytes + at, LEAD_BYTES - at);
        if (!instruction_decode(code, false, &instruction)) {
            if (at > LEAD_BYTES / 2)
                return false;
            instruction.length = 1;
        } else if (cursor_u8(&code) == MOVE_TO_EAX) {
            *number = cursor_u32(&code);
        } else if (instruction.length == 2 && memcmp(bytes + at, "\x31\xc0", 2) == 0) {
            *number = 0; /* xor %eax,%eax */
        } else if (instruction.effect >= EFFECT_CALL && instruction.effect != EFFECT_BRANCH) {
            *number = SYSCALL_UNKNOWN;
        }
    }
    return true;
}

bool syscall_site_find(const struct module *module, uint64_t *address, uint64_t end, long *number)
{
    uint8_t bytes[4096];
    while (!module->layout.narrow && *address < end) {
        size_t length =
            module->read(module->context, *address, bytes, MIN(sizeof bytes, end + 1 - *address));
        const uint8_t *found = memmem(bytes, length, "\x0f\x05", SYSCALL_BYTES);
        if (!found) {
            *address += length > 1 ? length - 1 : sizeof bytes;
            continue;
        }
        *address += (uint64_t)(found - bytes);
        if (is_instruction(module, *address, number))
            return true;
        *address += SYSCALL_BYTES;
    }
    return false;
}

/* The instruction leaves its return address in rcx. */
bool syscall_site_just_returned(struct target *target, int32_t pid,
                                const struct registers *registers)
{
    (void)target, (void)pid;
    return registers->known && !registers->narrow &&
           registers->values[REGISTER_CX] == registers->values[REGISTER_IP];
}
