/* The fixed sequences of x86 code that mark calls, new threads and returns from signals. */
#include "unwind/machine_code.h"
#include "unwind/x86_64_instruction.h"

enum { LONGEST_CALL_BYTES = 7, DIRECT_CALL_BYTES = 5, THREAD_START_BYTES = 16 };

enum call_kind machine_code_call_before(const struct module *module, uint64_t address,
                                        uint64_t *callee)
{
    /* Prefixes do not matter: what follows them is a call by itself. */
    static const uint8_t lengths[] = {DIRECT_CALL_BYTES, 2, 3, 6, 4, LONGEST_CALL_BYTES};
    uint8_t bytes[LONGEST_CALL_BYTES];
    size_t have = sizeof bytes;
    while (have >= 2 && module->read(module->context, address - have, bytes, have) != have)
        have--; /* the call may be the first thing in its segment */
    if (have < 2)
        return CALL_UNREADABLE;
    for (size_t i = 0; i < sizeof lengths; i++) {
        struct instruction call;
        if (lengths[i] > have ||
            !instruction_decode(cursor_over(bytes + have - lengths[i], lengths[i]),
                                module->layout.narrow, &call) ||
            call.length != lengths[i])
            continue;
        if (call.effect == EFFECT_CALL_INDIRECT)
            return CALL_INDIRECT;
        if (call.effect == EFFECT_CALL) {
            if (callee)
                *callee = address + (uint64_t)call.value;
            return CALL_DIRECT;
        }
    }
    return CALL_NONE;
}

bool machine_code_runs_into(const struct module *module, uint64_t start, uint64_t address)
{
    struct instruction_reader reader = {module};
    struct instruction next;
    for (; start < address; start += next.length)
        if (!instruction_read(&reader, start, &next) || next.effect == EFFECT_JUMP ||
            next.effect >= EFFECT_JUMP_INDIRECT)
            return false;
    return start == address;
}

bool machine_code_forwards(const struct module *module, uint64_t address, uint64_t *destination)
{
    struct instruction_reader reader = {module};
    struct instruction next;
    for (unsigned count = 0; count < 4 && instruction_read(&reader, address, &next); count++) {
        address += next.length;
        if (next.effect >= EFFECT_CALL) {
            *destination = address + (uint64_t)next.value;
            return next.effect == EFFECT_JUMP;
        }
    }
    return false;
}

/* clone() reads: test the result, branch away if parent, clear the frame pointer, call. */
static const uint8_t system_call[] = {0x0f, 0x05, 0x85, 0xc0, 0x75};
static const uint8_t clear_fp[] = {0x31, 0xed};

bool machine_code_starts_thread(const struct module *module, uint64_t address)
{
    uint8_t bytes[THREAD_START_BYTES];
    if (module->read(module->context, address - sizeof bytes, bytes, sizeof bytes) != sizeof bytes)
        return false;
    return memmem(bytes, sizeof bytes, system_call, sizeof system_call) &&
           memmem(bytes, sizeof bytes, clear_fp, sizeof clear_fp);
}

bool machine_code_follows_clone(const struct module *module, uint64_t address)
{
    uint8_t bytes[THREAD_START_BYTES];
    return module->read(module->context, address - 2, bytes, sizeof bytes) == sizeof bytes &&
           memcmp(bytes, system_call, 2) == 0 &&
           memmem(bytes, sizeof bytes, clear_fp, sizeof clear_fp);
}

static bool code_is(const struct module *module, uint64_t address, const uint8_t *code,
                    size_t length)
{
    uint8_t bytes[16];
    return module->read(module->context, address, bytes, length) == length &&
           memcmp(bytes, code, length) == 0;
}

bool machine_code_returns_from_signal(const struct module *module, uint64_t address)
{
    /* mov $SYS_rt_sigreturn, %rax (or %eax); syscall */
    static const uint8_t long_form[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    static const uint8_t short_form[] = {0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05};
    return !module->layout.narrow && (code_is(module, address, long_form, sizeof long_form) ||
                                      code_is(module, address, short_form, sizeof short_form));
}

bool machine_code_leave_signal(struct registers *registers, struct stack_copy *stack)
{
    /* The stack pointer is at a ucontext_t, whose registers begin after five words. */
    static const uint8_t order[REGISTER_COUNT] = {
        8,           9,           10,          11,          12,          13,
        14,          15,          REGISTER_DI, REGISTER_SI, REGISTER_FP, REGISTER_BX,
        REGISTER_DX, REGISTER_AX, REGISTER_CX, REGISTER_SP, REGISTER_IP,
    };
    uint64_t first = registers->values[REGISTER_SP] + 40;
    for (size_t i = 0; i < sizeof order; i++)
        if (!stack_copy_read(stack, first + 8 * i, 8, &registers->values[order[i]]))
            return false;
    registers->known = REGISTERS_ALL;
    return true;
}
