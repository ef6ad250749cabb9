/* transfers KIND SECONDS: makes large blocking calls for that much CPU time, or with 0 until its
 * input ends. It says `ready` first, and ends with `whole` or with what went wrong. A child at the
 * other end of a pipe or socket makes small calls, and whichever side receives checks each byte. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum { BYTES = 1 << 20, PIECE = 1 << 14 };
static unsigned char pattern[BYTES], received[BYTES];
static int file, staging[2];

#define THIRDS(bytes)                          \
    (struct iovec[])                           \
    {                                          \
        {bytes, 1000}, {bytes + 1000, 300000}, \
        {                                      \
            bytes + 301000, BYTES - 301000     \
        }                                      \
    }
#define MESSAGE(bytes)                            \
    &(struct msghdr)                              \
    {                                             \
        .msg_iov = THIRDS(bytes), .msg_iovlen = 3 \
    }

static ssize_t send_datagrams(int fd)
{
    struct iovec pieces[BYTES / PIECE];
    struct mmsghdr messages[BYTES / PIECE];
    for (int i = 0; i < BYTES / PIECE; i++) {
        pieces[i] = (struct iovec){pattern + i * PIECE, PIECE};
        messages[i] = (struct mmsghdr){{.msg_iov = &pieces[i], .msg_iovlen = 1}};
    }
    return sendmmsg(fd, messages, BYTES / PIECE, 0) * PIECE;
}

static __attribute__((noinline)) ssize_t transfer(const char *kind, int fd)
{
    if (strcmp(kind, "sendmmsg") == 0)
        return send_datagrams(fd);
    if (strcmp(kind, "splice") == 0)
        return write(staging[1], pattern, BYTES) == BYTES
                   ? splice(staging[0], NULL, fd, NULL, BYTES, 0)
                   : -1;
    if (strcmp(kind, "copy") == 0)
        return copy_file_range(file, &(loff_t){0}, fd, &(loff_t){0}, BYTES, 0);
    if (strcmp(kind, "urandom") == 0)
        return read(fd, received, BYTES);
    if (strcmp(kind, "getrandom") == 0)
        return getrandom(received, BYTES, 0);
    if (strcmp(kind, "zero") == 0)
        return readv(fd, THIRDS(received), 3);
    if (strcmp(kind, "writev") == 0)
        return writev(fd, THIRDS(pattern), 3);
    if (strcmp(kind, "send") == 0)
        return send(fd, pattern, BYTES, 0);
    if (strcmp(kind, "sendmsg") == 0)
        return sendmsg(fd, MESSAGE(pattern), 0);
    if (strcmp(kind, "sendfile") == 0)
        return sendfile(fd, file, &(off_t){0}, BYTES);
    if (strcmp(kind, "recv") == 0 || strcmp(kind, "recv_tcp") == 0)
        return recv(fd, received, BYTES, MSG_WAITALL);
    if (strcmp(kind, "recvmsg") == 0)
        return recvmsg(fd, MESSAGE(received), MSG_WAITALL);
    return write(fd, pattern, BYTES);
}

static int be_peer(int fd, bool sends)
{
    for (size_t at = 0;; at %= BYTES) {
        size_t most = BYTES - at < PIECE ? BYTES - at : PIECE;
        ssize_t length = sends ? write(fd, pattern + at, most) : read(fd, received, most);
        if (length <= 0)
            return !sends && at;
        if (!sends && memcmp(received, pattern + at, (size_t)length) != 0)
            return 1;
        at += (size_t)length;
    }
}

static int tcp_pair(int ends[2])
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    return bind(listener, (void *)&address, sizeof address) || listen(listener, 1) ||
           getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) ||
           connect(ends[1], (void *)&address, sizeof address) ||
           (ends[0] = accept(listener, NULL, NULL)) < 0;
}

static int connect_peer(const char *kind, bool receives)
{
    int ends[2];
    struct termios raw;
    if (strcmp(kind, "terminal") == 0) {
        ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
        unlockpt(ends[0]);
        ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY);
        tcgetattr(ends[1], &raw);
        cfmakeraw(&raw);
        tcsetattr(ends[1], TCSANOW, &raw);
    } else if (strncmp(kind, "write", 5) == 0 ? pipe(ends)
               : strstr(kind, "tcp")
                   ? tcp_pair(ends)
                   : socketpair(AF_UNIX, strstr(kind, "mmsg") ? SOCK_SEQPACKET : SOCK_STREAM, 0,
                                ends)) {
        exit(2);
    }
    if (fork() == 0) {
        close(ends[1]);
        _exit(be_peer(ends[0], receives));
    }
    close(ends[0]);
    return ends[1];
}

static bool goes_on(double seconds)
{
    return seconds ? clock() < seconds * CLOCKS_PER_SEC : !poll(&(struct pollfd){0, POLLIN}, 1, 0);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *kind = argv[1], *fault = NULL;
    for (size_t i = 0; i < BYTES; i++)
        pattern[i] = (unsigned char)(i % 251 + i / 4096);
    file = memfd_create("pattern", 0);
    if (write(file, pattern, BYTES) != BYTES)
        return 2;
    signal(SIGPIPE, SIG_IGN);
    bool zero = strcmp(kind, "zero") == 0, alone = zero || strstr(kind, "random");
    bool receives = strncmp(kind, "recv", 4) == 0;
    if (strcmp(kind, "splice") == 0 &&
        (pipe(staging) || fcntl(staging[1], F_SETPIPE_SZ, BYTES) < 0))
        return 2;
    int fd = strcmp(kind, "copy") == 0 ? memfd_create("copy", 0)
             : alone                   ? open(zero ? "/dev/zero" : "/dev/urandom", O_RDONLY)
                                       : connect_peer(kind, receives);
    puts("ready");
    fflush(stdout);
    while (!fault && goes_on(strtod(argv[2], NULL))) {
        if (receives || zero)
            memset(received, 1, BYTES);
        if (transfer(kind, fd) != BYTES)
            fault = "a call was short";
        else if (receives ? memcmp(received, pattern, BYTES) : zero && memchr(received, 1, BYTES))
            fault = "wrong bytes were received";
    }
    close(fd);
    int status = 0;
    wait(&status);
    puts(fault ? fault : status ? "wrong bytes were sent" : "whole");
    return fault || status;
}
