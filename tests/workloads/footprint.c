/* Known amounts of memory and I/O. With `serve` it then takes a title, prints a line and waits for
 * the end of its input; with `parent` a child does the writing. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static char block[MIB];

static void transfer(const char *path, int flags, int mebibytes)
{
    int fd = open(path, flags);
    for (ssize_t left = (ssize_t)mebibytes * MIB, done; left > 0; left -= done) {
        size_t length = left < MIB ? (size_t)left : MIB;
        done = flags == O_RDONLY ? read(fd, block, length) : write(fd, block, length);
        if (done < 0)
            _exit(1);
    }
    close(fd);
}

static void await_input(const char *line)
{
    puts(line);
    fflush(stdout);
    while (getchar() > '\n')
        continue;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    transfer("/dev/zero", O_RDONLY, 8);
    if (strcmp(mode, "parent") == 0) {
        if (fork() == 0) {
            transfer("/dev/null", O_WRONLY, 32);
            _exit(0);
        }
        wait(NULL);
    }
    if (strcmp(mode, "serve") == 0) {
        size_t room = (size_t)(argv[argc - 1] + strlen(argv[argc - 1]) - argv[0]);
        memset(argv[0], 0, room);
        snprintf(argv[0], room, "server: ready");
    }
    if (argc > 1)
        await_input("waiting");
    char *memory =
        mmap(NULL, 200 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(memory, 1, 200 * MIB);
    munmap(memory, 200 * MIB);
    transfer("/dev/null", O_WRONLY, 3);
    if (argc > 1)
        await_input("done");
    return 0;
}
