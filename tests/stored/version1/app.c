/* gcc -O2 -g -static -nostdlib: two processes that compute, one of which also sleeps. */
static long system_call(long number, long first)
{
    long result;
    __asm__ volatile("xor %%r10d, %%r10d; syscall"
                     : "=a"(result)
                     : "a"(number), "D"(first), "S"(0), "d"(0)
                     : "rcx", "r10", "r11", "memory");
    return result;
}

static inline void spin(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        continue;
}

__attribute__((noipa)) static void parse(void)
{
    spin(4000000);
}

__attribute__((noipa)) static void nap(void)
{
    system_call(35, (long)(long[]){0, 10000000});
}

__attribute__((noipa)) static void compress(void)
{
    spin(20000000);
}

__attribute__((used, noipa)) static void serve(void)
{
    if (system_call(57, 0) == 0) {
        compress();
        system_call(60, 0);
    }
    for (int i = 0; i < 10; i++) {
        parse();
        nap();
    }
    system_call(61, -1);
    system_call(60, 0);
}

__asm__(".globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined rip;"
        "call serve; hlt; .cfi_endproc; .size _start, . - _start");
