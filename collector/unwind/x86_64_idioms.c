/* The fixed sequences of x86 code that mark calls, new threads and returns from signals. */
#include "unwind/instruction.h"
#include "unwind/machine_code.h"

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
