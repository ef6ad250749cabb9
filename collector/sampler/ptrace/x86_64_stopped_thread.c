#include <elf.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "proc/proc.h"
#include "sampler/ptrace/stopped_thread.h"

enum { NARROW_CODE_SEGMENT = 0x23, NARROW_SOCKETCALL = 102, PAGE_BYTES = 4096 };
/* The kernel's own code for "restart, unless a signal handler runs first". */
enum { RESTART_UNLESS_HANDLED = 514 };
enum { STUB_BYTES = 40, CALL_INSTRUCTION_BYTES = 2, RED_ZONE_BYTES = 128 };

const bool stopped_thread_repairs_calls = true;

/* The words of the stub's frame, in the order in which it pops them. */
enum {
    FRAME_EARLIER,
    FRAME_NUMBER,
    FRAME_ARGUMENTS,
    FRAME_FLAGS = FRAME_ARGUMENTS + CALL_ARGUMENTS,
    FRAME_IP,
    FRAME_SP,
    FRAME_WORDS,
};
enum { FRAME_BYTES = FRAME_WORDS * sizeof(uint64_t) };

/* clang-format off */
/* A system call clobbers rcx anyway, and a jump leaves a shadow stack as it is. */
static const uint8_t wide_stub[STUB_BYTES] = {
    0x0f, 0x05,                         /* syscall */
    0x48, 0x85, 0xc0, 0x79, 0x02,       /* test rax, rax; jns over the next */
    0x31, 0xc0,                         /* xor eax, eax */
    0x59, 0x48, 0x01, 0xc8, 0x59,       /* pop rcx; add rax, rcx; pop rcx */
    0x5f, 0x5e, 0x5a,                   /* pop rdi, rsi, rdx */
    0x41, 0x5a, 0x41, 0x58, 0x41, 0x59, /* pop r10, r8, r9 */
    0x9d, 0x59, 0x5c,                   /* popf; pop rcx; pop rsp */
    0x3e, 0xff, 0xe1,                   /* notrack jmp rcx */
};
/* No register is free, so the address is also stored just below the program's stack. */
static const uint8_t narrow_stub[STUB_BYTES] = {
    0xcd, 0x80,                         /* int 0x80 */
    0x85, 0xc0, 0x79, 0x02,             /* test eax, eax; jns over the next */
    0x31, 0xc0,                         /* xor eax, eax */
    0x5b, 0x01, 0xd8, 0x5b,             /* pop ebx; add eax, ebx; pop ebx */
    0x5b, 0x59, 0x5a, 0x5e, 0x5f, 0x5d, /* pop ebx, ecx, edx, esi, edi, ebp */
    0x9d, 0x8d, 0x64, 0x24, 0x04,       /* popf; lea esp, [esp + 4] */
    0x8b, 0x24, 0x24,                   /* mov esp, [esp] */
    0xc3,                               /* ret */
};
/* clang-format on */

/* i386's numbers for the calls that need care. The first of a kind is the one that we make. */
static const struct {
    long ours;
    uint32_t narrow;
    uint32_t socketcall;
} narrow_calls[] = {
    {SYS_read, 3},
    {SYS_write, 4},
    {SYS_close, 6},
    {SYS_execve, 11},
    {SYS_readv, 145},
    {SYS_writev, 146},
    {SYS_pread64, 180},
    {SYS_pwrite64, 181},
    {SYS_splice, 313},
    {SYS_preadv, 333},
    {SYS_pwritev, 334},
    {SYS_getrandom, 355},
    {SYS_execveat, 358},
    {SYS_preadv2, 378},
    {SYS_pwritev2, 379},
    {SYS_sendfile, 187},
    {SYS_sendfile, 239},
    {SYS_copy_file_range, 377},
    {SYS_sendto, 369, 11},
    {SYS_sendto, 369, 9},
    {SYS_recvfrom, 371, 12},
    {SYS_recvfrom, 371, 10},
    {SYS_sendmsg, 370, 16},
    {SYS_recvmsg, 372, 17},
    {SYS_sendmmsg, 345, 20},
    {SYS_recvmmsg, 337, 19},
    {SYS_recvmmsg, 417},
    {SYS_io_getevents, 247},
    {SYS_io_pgetevents, 385},
    {SYS_io_pgetevents, 416},
    {SYS_io_uring_enter, 426},
};

/* C libraries differ in the type that they give a register. */
typedef typeof(((struct user_regs_struct *)NULL)->rdi) user_register;

static user_register *argument(struct user_regs_struct *user, unsigned index)
{
    user_register *wide[] = {&user->rdi, &user->rsi, &user->rdx, &user->r10, &user->r8, &user->r9};
    user_register *narrow[] = {&user->rbx, &user->rcx, &user->rdx,
                               &user->rsi, &user->rdi, &user->rbp};
    return user->cs == NARROW_CODE_SEGMENT ? narrow[index] : wide[index];
}

static size_t word_bytes(const struct stopped_thread *thread)
{
    return thread->registers.narrow ? sizeof(uint32_t) : sizeof(uint64_t);
}

static bool read_words(const struct stopped_thread *thread, uint64_t address, uint64_t *words,
                       size_t count)
{
    uint8_t bytes[FRAME_BYTES];
    size_t size = word_bytes(thread);
    if (proc_read_memory(thread->tid, address, bytes, count * size) != count * size)
        return false;
    for (size_t i = 0; i < count; i++) {
        words[i] = 0;
        memcpy(&words[i], bytes + i * size, size);
    }
    return true;
}

/* The last word is padded with zeros. */
static bool write_memory(pid_t tid, uint64_t address, const void *bytes, size_t length)
{
    for (size_t at = 0; at < length; at += sizeof(uintptr_t)) {
        uintptr_t word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(length - at, sizeof word));
        if (ptrace(PTRACE_POKEDATA, tid, (void *)(uintptr_t)(address + at), (void *)word) != 0)
            return false;
    }
    return true;
}

static bool holds(pid_t tid, uint64_t address, const uint8_t *code, size_t length)
{
    uint8_t found[STUB_BYTES];
    return proc_read_memory(tid, address, found, length) == length &&
           memcmp(found, code, length) == 0;
}

static const uint8_t *stub_code(const struct stopped_thread *thread)
{
    return thread->registers.narrow ? narrow_stub : wide_stub;
}

/* The stub is always the end of a page. */
static uint64_t stub_in_page(uint64_t address)
{
    return (address | (PAGE_BYTES - 1)) + 1 - STUB_BYTES;
}

/* Puts the program's registers in the place of the stub's. False if its frame is partly popped. */
static bool look_through_stub(struct stopped_thread *thread)
{
    struct user_regs_struct *user = &thread->user;
    uint64_t stub = stub_in_page(user->rip), frame[FRAME_WORDS];
    if (user->rip < stub || !holds(thread->tid, stub, stub_code(thread), STUB_BYTES))
        return true;
    if (user->rip > stub + CALL_INSTRUCTION_BYTES ||
        !read_words(thread, user->rsp, frame, FRAME_WORDS))
        return false;
    if (!thread->in_system_call)
        thread->result = 0;
    thread->in_system_call = true;
    thread->stub_frame = user->rsp;
    thread->earlier = (int64_t)frame[FRAME_EARLIER];
    user->orig_rax = frame[FRAME_NUMBER];
    for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
        *argument(user, i) = frame[FRAME_ARGUMENTS + i];
    user->eflags = frame[FRAME_FLAGS];
    user->rip = frame[FRAME_IP];
    user->rsp = frame[FRAME_SP] + (thread->registers.narrow ? sizeof(uint32_t) : 0);
    return true;
}

static void decode_narrow_call(struct stopped_thread *thread)
{
    struct system_call *call = &thread->call;
    uint32_t number = (uint32_t)call->number, kind = (uint32_t)call->arguments[0];
    call->number = CALL_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(narrow_calls); i++)
        if (number == NARROW_SOCKETCALL ? kind && narrow_calls[i].socketcall == kind
                                        : narrow_calls[i].narrow == number)
            call->number = narrow_calls[i].ours;
    if (number != NARROW_SOCKETCALL || call->number == CALL_UNKNOWN)
        return;
    /* Only sendto and recvfrom have more than four arguments. */
    size_t count = kind == 11 || kind == 12 ? CALL_ARGUMENTS : 4;
    uint64_t address = call->arguments[1];
    memset(call->arguments, 0, sizeof call->arguments);
    if (!read_words(thread, address, call->arguments, count))
        call->number = CALL_UNKNOWN;
}

bool stopped_thread_read(pid_t tid, struct stopped_thread *thread)
{
    *thread = (struct stopped_thread){tid, .call.number = CALL_UNKNOWN};
    struct user_regs_struct *user = &thread->user;
    if (ptrace(PTRACE_GETREGS, tid, NULL, user) != 0)
        return false;
    bool narrow = thread->registers.narrow = user->cs == NARROW_CODE_SEGMENT;
    uint64_t mask = narrow ? UINT32_MAX : UINT64_MAX;
    thread->in_system_call = (int32_t)user->orig_rax >= 0;
    thread->result = narrow ? (int32_t)user->rax : (int64_t)user->rax;
    if (!look_through_stub(thread))
        return true;
    thread->registers = (struct registers){
        {user->rax, user->rdx, user->rcx, user->rbx, user->rsi, user->rdi, user->rbp, user->rsp,
         user->r8, user->r9, user->r10, user->r11, user->r12, user->r13, user->r14, user->r15,
         user->rip},
        REGISTERS_ALL,
        narrow,
    };
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        thread->registers.values[i] &= mask;
    if (!thread->in_system_call)
        return true;
    thread->call.number = (int32_t)user->orig_rax;
    for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
        thread->call.arguments[i] = *argument(user, i) & mask;
    if (narrow)
        decode_narrow_call(thread);
    return true;
}

void stopped_thread_restart(const struct stopped_thread *thread)
{
    ptrace(PTRACE_POKEUSER, thread->tid, (void *)offsetof(struct user, regs.rax),
           (void *)-(intptr_t)RESTART_UNLESS_HANDLED);
}

/* The section headers are the last part of the vDSO's file, and zeros fill its page. */
static uint64_t install_stub(const struct stopped_thread *thread)
{
    static const uint8_t unused[STUB_BYTES];
    union {
        Elf64_Ehdr wide;
        Elf32_Ehdr narrow;
    } elf;
    uint64_t vdso = proc_auxiliary_value(thread->tid, AT_SYSINFO_EHDR, word_bytes(thread));
    if (!vdso || proc_read_memory(thread->tid, vdso, &elf, sizeof elf) != sizeof elf ||
        memcmp(&elf, ELFMAG, SELFMAG) != 0)
        return 0;
    uint64_t end = vdso + (thread->registers.narrow
                               ? elf.narrow.e_shoff + elf.narrow.e_shnum * sizeof(Elf32_Shdr)
                               : elf.wide.e_shoff + elf.wide.e_shnum * sizeof(Elf64_Shdr));
    uint64_t stub = stub_in_page(end - 1);
    bool installed = holds(thread->tid, stub, stub_code(thread), STUB_BYTES) ||
                     (stub >= end && holds(thread->tid, stub, unused, STUB_BYTES) &&
                      write_memory(thread->tid, stub, stub_code(thread), STUB_BYTES));
    return installed ? stub : 0;
}

/* Go's stacks are a few kilobytes and have no guard page. It keeps their bounds where r14 points.
 */
static bool overruns_goroutine_stack(const struct stopped_thread *thread, uint64_t address)
{
    uint64_t bounds[2], sp = thread->user.rsp;
    return !thread->registers.narrow && read_words(thread, thread->user.r14, bounds, 2) &&
           address < bounds[0] && bounds[0] < sp && sp < bounds[1];
}

uint64_t stopped_thread_scratch(const struct stopped_thread *thread, size_t size)
{
    uint64_t address =
        (thread->registers.values[REGISTER_SP] - RED_ZONE_BYTES - size) & ~(uint64_t)15;
    return overruns_goroutine_stack(thread, address - 2 * (uint64_t)FRAME_BYTES) ? 0 : address;
}

static bool write_frame(const struct stopped_thread *thread, uint64_t address)
{
    struct user_regs_struct user = thread->user;
    size_t size = word_bytes(thread);
    uint64_t frame[FRAME_WORDS] = {
        [FRAME_EARLIER] = (uint64_t)(thread->earlier + thread->result),
        [FRAME_NUMBER] = user.orig_rax,
        [FRAME_FLAGS] = user.eflags,
        [FRAME_IP] = user.rip,
        [FRAME_SP] = user.rsp - (thread->registers.narrow ? size : 0),
    };
    for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
        frame[FRAME_ARGUMENTS + i] = *argument(&user, i);
    uint8_t bytes[FRAME_BYTES];
    for (size_t i = 0; i < FRAME_WORDS; i++)
        memcpy(bytes + i * size, &frame[i], size);
    uint32_t below_stack[] = {0, (uint32_t)user.rip};
    return write_memory(thread->tid, address, bytes, FRAME_WORDS * size) &&
           (!thread->registers.narrow || write_memory(thread->tid, user.rsp - sizeof below_stack,
                                                      below_stack, sizeof below_stack));
}

/* The thread's own number where it can be kept, since i386 has two kinds of sendfile. */
static uint64_t number_for(const struct stopped_thread *thread, long number)
{
    if (number == thread->call.number &&
        !(thread->registers.narrow && thread->user.orig_rax == NARROW_SOCKETCALL))
        return thread->user.orig_rax;
    for (size_t i = 0; thread->registers.narrow && i < COUNT_OF(narrow_calls); i++)
        if (narrow_calls[i].ours == number)
            return narrow_calls[i].narrow;
    return (uint64_t)number;
}

uint64_t stopped_thread_continue_with(const struct stopped_thread *thread,
                                      const struct system_call *call, const void *scratch,
                                      size_t scratch_bytes)
{
    /* 64-bit code can make i386's calls too, whose numbers mean something else. */
    if (!thread->registers.narrow && call->number != SYS_execve &&
        !holds(thread->tid, thread->user.rip - CALL_INSTRUCTION_BYTES, wide_stub,
               CALL_INSTRUCTION_BYTES))
        return 0;
    uint64_t scratch_address = stopped_thread_scratch(thread, scratch_bytes);
    uint64_t stub = scratch_address ? install_stub(thread) : 0;
    /* Two frames take turns, so that the one in use stays whole until the registers are set. */
    uint64_t frame = scratch_address - FRAME_BYTES;
    if (frame == thread->stub_frame)
        frame -= FRAME_BYTES;
    if (!stub || !write_memory(thread->tid, scratch_address, scratch, scratch_bytes) ||
        !write_frame(thread, frame))
        return 0;
    struct user_regs_struct user = thread->user;
    for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
        *argument(&user, i) = call->arguments[i];
    user.rax = number_for(thread, call->number);
    user.orig_rax = UINT64_MAX;
    user.rip = stub;
    user.rsp = frame;
    return ptrace(PTRACE_SETREGS, thread->tid, NULL, &user) == 0 ? stub + CALL_INSTRUCTION_BYTES
                                                                 : 0;
}
