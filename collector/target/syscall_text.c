#include "target/syscall_text.h"

#include <stdlib.h>

bool syscall_text_parse(const char *text, struct registers *registers)
{
    /* "NUMBER ARGUMENT... SP PC" in a system call, "-1 SP PC" in a page fault, or "running". */
    uint64_t words[SYSCALL_ARGUMENT_COUNT + 3];
    unsigned count = 0;
    for (char *end; count < SYSCALL_ARGUMENT_COUNT + 3; text = end, count++) {
        words[count] = strtoull(text, &end, 0);
        if (end == text)
            break;
    }
    if (count != 3 && count != SYSCALL_ARGUMENT_COUNT + 3)
        return false;
    *registers = (struct registers){.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP)};
    registers->values[REGISTER_SP] = words[count - 2];
    registers->values[REGISTER_IP] = words[count - 1];
    for (unsigned i = 0; i < count - 3; i++) {
        registers->values[architecture.syscall_arguments[i]] = words[i + 1];
        registers->known |= REGISTER_BIT(architecture.syscall_arguments[i]);
    }
    return registers->values[REGISTER_IP] != 0;
}
