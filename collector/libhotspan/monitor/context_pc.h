/* The program counter at which a signal interrupted its thread, for each architecture. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

static inline uintptr_t context_pc(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return context->uc_mcontext.pc;
#else
#error "add this architecture"
#endif
}
