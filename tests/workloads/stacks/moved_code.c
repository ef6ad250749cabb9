/* moved_code HOW SECONDS [LIBRARY]: does one of these things, prints a line, waits for the end of
 * its input, and then spends that much CPU time in the code concerned.
 *
 *     text     replaces its own code with a copy in anonymous memory, as servers do for huge pages
 *     memfd    loads a copy of the library from a memfd
 *     deleted  loads a copy of the library from a file, which it deletes
 *     jit      generates code and names it, and later runs it in a forked child */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

typedef void work(double seconds);

extern char _init[], etext[];
static char map_path[64];
static void (*generated)(void);

SEPARATE static void in_moved_text(double seconds)
{
    SPIN_FOR(seconds);
}

static work *move_text(void)
{
    char *start = _init - (uintptr_t)_init % 4096;
    size_t length = (size_t)(etext - start + 4095) / 4096 * 4096;
    char *copy =
        mmap(NULL, length, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, length);
    if (mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start ||
        mprotect(start, length, PROT_READ | PROT_EXEC) != 0)
        exit(1);
    return in_moved_text;
}

static work *load_copy(const char *library, int in_memory)
{
    char path[64] = "./temporary.so";
    int fd = in_memory ? memfd_create("plugin", 0) : open(path, O_CREAT | O_WRONLY, 0700);
    sendfile(fd, open(library, O_RDONLY), NULL, 1 << 30);
    if (in_memory)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    else
        close(fd);
    void *handle = dlopen(path, RTLD_NOW);
    if (!in_memory)
        unlink(path);
    return (work *)dlsym(handle, "plugin_run");
}

SEPARATE static void in_child(double seconds)
{
    if (fork() == 0) {
        REPEAT_FOR(seconds, 1)
        generated();
        _exit(0);
    }
    wait(NULL);
}

static work *generate(void)
{
    /* A frame around a loop that counts %ecx down from 0x100000. */
    static const char bytes[] = "\x55\x48\x89\xe5\xb9\0\0\x10\0\xff\xc9\x75\xfc\x5d\xc3";
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    generated = (void (*)(void))memcpy(code, bytes, sizeof bytes);
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(map_path, "w");
    fprintf(map, "%lx %zx minted\n", (unsigned long)code, sizeof bytes);
    fclose(map);
    return in_child;
}

int main(int count, char **words)
{
    if (count < 3)
        return 1;
    work *run = strcmp(words[1], "text") == 0  ? move_text()
                : strcmp(words[1], "jit") == 0 ? generate()
                                               : load_copy(words[3], words[1][0] == 'm');
    printf("%d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    run(strtod(words[2], NULL));
    puts("done");
    fflush(stdout);
    /* Names are read from the living process, so it stays until it is told to go. */
    while (access("go", F_OK) != 0)
        usleep(5000);
    unlink(map_path);
    return 0;
}
