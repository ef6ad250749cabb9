/* generator SECONDS: prints its pid and the address of some code that it has generated, waits for
 * the end of its input, and spends that much CPU time in the code. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

SEPARATE void call_generated(void (*code)(void), double seconds)
{
    REPEAT_FOR(seconds, 1)
    code();
}

int main(int argc, char **argv)
{
    static const unsigned char bytes[] = {
        0x55,                         /* push %rbp */
        0x48, 0x89, 0xe5,             /* mov %rsp, %rbp */
        0xb9, 0x00, 0x00, 0x10, 0x00, /* mov $0x100000, %ecx */
        0xff, 0xc9,                   /* dec %ecx */
        0x75, 0xfc,                   /* jnz, to the dec */
        0x5d,                         /* pop %rbp */
        0xc3,                         /* ret */
    };
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || code == MAP_FAILED)
        return 1;
    memcpy(code, bytes, sizeof bytes);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    printf("%d %lx\n", getpid(), (unsigned long)code);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    call_generated((void (*)(void))code, strtod(argv[1], NULL));
    return 0;
}
