/* frames SECONDS [SCENE]: spends that much CPU time under each kind of stack frame, or under one.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

static double seconds;
static volatile sig_atomic_t handled;
static volatile size_t sink;
static const char *volatile short_text = "";

/* Assembly with no call frame information, which uses the frame pointer for other things. */
void bare_leaf(void);
void bare_caller(void (*callee)(void));
#define ASSEMBLY(name, code)                                                                   \
    __asm__(".pushsection .text\n.globl " name "\n.type " name ", %function\n" name ":\n" code \
            ".size " name ", . - " name "\n.popsection\n")
#if defined(__aarch64__)
/* The leaf's return address stays in its register, and the caller's is in no frame record. */
ASSEMBLY("bare_leaf", "str x29, [sp, #-48]!\nmov x29, #12345\nmov x9, #0x20000\n"
                      "1: subs x9, x9, #1\nb.ne 1b\nldr x29, [sp], #48\nret\n");
ASSEMBLY("bare_caller", "sub sp, sp, #64\nstp x30, x29, [sp, #24]\nmov x29, #12345\nblr x0\n"
                        "ldp x30, x29, [sp, #24]\nadd sp, sp, #64\nret\n");
#else
#if defined(__x86_64__)
#define SP "%rsp"
#define BP "%rbp"
#define BX "%rbx"
#define ARGUMENT "%rdi"
#define PADDING "$40"
#else
#define SP "%esp"
#define BP "%ebp"
#define BX "%ebx"
#define ARGUMENT "48(%esp)"
#define PADDING "$36"
#endif
#define BARE_FUNCTION(name, body)                                                               \
    ASSEMBLY(name, "push " BP "\npush " BX "\nsub " PADDING ", " SP "\nmov $12345, %ebp\n" body \
                   "add " PADDING ", " SP "\npop " BX "\npop " BP "\nret\n")
BARE_FUNCTION("bare_leaf", "mov $100000, %ebx\n1: dec %ebx\njnz 1b\n");
BARE_FUNCTION("bare_caller", "call *" ARGUMENT "\n");
#endif

SEPARATE void spin(void)
{
    SPIN_FOR(seconds);
}

SEPARATE void middle(void)
{
    spin();
    STAY();
}

SEPARATE void scene_plain(void)
{
    middle();
    STAY();
}

SEPARATE void handler(int number)
{
    spin();
    handled = number;
}

SEPARATE void scene_signal(void)
{
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000}}, NULL);
    while (!handled)
        continue;
}

SEPARATE void scene_vdso(void)
{
    struct timespec now;
    REPEAT_FOR(seconds, 5000)
    clock_gettime(CLOCK_MONOTONIC, &now);
}

SEPARATE void scene_plt(void)
{
    REPEAT_FOR(seconds, 2000)
    sink = strlen(short_text);
}

SEPARATE void with_alloca(size_t bytes)
{
    volatile char *space = alloca(bytes);
    space[0] = 1;
    spin();
    sink = (size_t)space[0];
}

SEPARATE void realigned(size_t bytes)
{
    _Alignas(128) volatile char aligned[128];
    volatile char *space = alloca(bytes);
    aligned[0] = space[0] = 1;
    with_alloca(bytes);
    sink = (size_t)(aligned[0] + space[0]);
}

SEPARATE void scene_alloca(void)
{
    realigned(1000 + strlen(short_text));
    STAY();
}

SEPARATE void scene_bare_leaf(void)
{
    REPEAT_FOR(seconds, 2)
    bare_leaf();
}

SEPARATE void scene_bare_caller(void)
{
    bare_caller(spin);
    STAY();
}

SEPARATE void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        spin();
    STAY();
}

SEPARATE void scene_recursion(void)
{
    const char *depth = getenv("RECURSION_DEPTH");
    recurse(depth ? (int)strtol(depth, NULL, 10) : 100);
    STAY();
}

SEPARATE void *thread_main(void *unused)
{
    spin();
    STAY();
    return unused;
}

SEPARATE void scene_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, NULL);
    pthread_join(thread, NULL);
}

SEPARATE void coroutine(void)
{
    spin();
    STAY();
}

SEPARATE void scene_coroutine(void)
{
    static char stack[1 << 16];
    static ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    swapcontext(&outer, &inner);
}

SEPARATE __attribute__((noreturn)) void never_returns(void)
{
    spin();
    _exit(0);
}

/* Its call is its last instruction, so the return address lies beyond it. */
SEPARATE void scene_noreturn(void)
{
    never_returns();
}

int main(int argc, char **argv)
{
#define SCENE(name)         \
    {                       \
#name, scene_##name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(plain),  SCENE(signal),    SCENE(vdso),        SCENE(plt),
                  SCENE(alloca), SCENE(bare_leaf), SCENE(bare_caller), SCENE(recursion),
                  SCENE(thread), SCENE(coroutine), SCENE(noreturn)};
    seconds = argc > 1 ? strtod(argv[1], NULL) : 0.1;
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (argc < 3 || strcmp(argv[2], scenes[i].name) == 0)
            scenes[i].play();
    return 0;
}
