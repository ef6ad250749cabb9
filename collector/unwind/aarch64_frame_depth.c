/* Relates the frame pointer to the stack pointer. AArch64 code pushes no arguments, so the distance
 * is what the prologue makes it, unless something else moves the stack pointer. */
#include "elf/aarch64_code.h"
#include "unwind/instruction.h"
#include "unwind/machine_code.h"

enum { MAX_FUNCTION_BYTES = 1 << 20 };

bool machine_code_frame_depth(const struct module *module, struct module_range function,
                              uint64_t address, int32_t *depth)
{
    enum { BEFORE, PROLOGUE, BODY } part = BEFORE;
    struct instruction_reader reader = {module};
    struct instruction next;
    int64_t found = 0;
    for (uint64_t here = function.address; here - function.address < function.size;
         here += A64_BYTES) {
        if (function.size > MAX_FUNCTION_BYTES || !instruction_read(&reader, here, &next) ||
            next.effect == EFFECT_CHANGE_SP)
            return false;
        if (next.effect == EFFECT_FP_FROM_SP && part == BEFORE) {
            part = PROLOGUE;
            found = next.value;
        } else if (instruction_stack_change(&next) < 0 && part != BEFORE) {
            if (part == BODY || here >= address)
                return false;
            found -= next.value;
        } else if (next.effect >= EFFECT_CALL && part == PROLOGUE) {
            part = BODY;
        }
    }
    *depth = (int32_t)found;
    return part == BODY && found >= 0 && found <= INT32_MAX;
}
