#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "sampler/ptrace/tracee.h"

enum { NARROW_CODE_SEGMENT = 0x23, NARROW_SYS_CLOSE = 6 };
/* The kernel's own code for "restart, unless a signal handler runs first". */
enum { RESTART_UNLESS_HANDLED = 514 };

/* Most calls restart by themselves. Those that signal(7) lists as failing after a stop, such as
 * epoll_wait, do not. They had done nothing yet, apart from close. */
static void restart_broken_call(pid_t tid, const struct user_regs_struct *user, bool narrow)
{
    bool interrupted = narrow ? (int32_t)user->rax == -EINTR : (int64_t)user->rax == -EINTR;
    if (interrupted && user->orig_rax != (narrow ? NARROW_SYS_CLOSE : SYS_close))
        ptrace(PTRACE_POKEUSER, tid, (void *)offsetof(struct user, regs.rax),
               (void *)-(intptr_t)RESTART_UNLESS_HANDLED);
}

bool tracee_inspect(pid_t tid, struct registers *registers, bool *in_system_call)
{
    struct user_regs_struct user;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &user) != 0)
        return false;
    *registers = (struct registers){
        {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp, user.rsp, user.r8,
         user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15, user.rip},
        REGISTERS_ALL,
        user.cs == NARROW_CODE_SEGMENT,
    };
    for (unsigned i = 0; registers->narrow && i < REGISTER_COUNT; i++)
        registers->values[i] &= UINT32_MAX;
    *in_system_call = (int32_t)user.orig_rax >= 0;
    if (*in_system_call)
        restart_broken_call(tid, &user, registers->narrow);
    return true;
}
