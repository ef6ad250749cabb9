/* batch_waits KIND: makes calls that wait for two things, of which one is there at once and a child
 * provides the other. The first call waits long, and for both, so that it cannot be short. It ends
 * with `whole`, with `short`, or with `unavailable` if the kernel refuses that kind. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum { READ_END, WRITE_END };
static int data[2], requests[2];
static char bytes[2];
static bool first = true;

static void require(bool available)
{
    if (!available)
        exit(puts("unavailable") < 0);
}

static void put(int fd)
{
    if (write(fd, "x", 1) != 1)
        exit(2);
}

static bool wait_by_aio(struct timespec *timeout)
{
    static aio_context_t context;
    require(context || syscall(SYS_io_setup, 2, &context) == 0);
    struct iocb polls[] = {
        {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = data[WRITE_END], .aio_buf = POLLOUT},
        {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = data[READ_END], .aio_buf = POLLIN},
    };
    if (first)
        polls[0] = polls[1];
    struct io_event events[2] = {0};
    require(syscall(SYS_io_submit, context, 2, (struct iocb *[]){polls, polls + 1}) == 2);
    put(requests[WRITE_END]);
    return syscall(SYS_io_getevents, context, 2, 2, events, timeout) == 2 &&
           events[0].obj + events[1].obj == (uintptr_t)polls + (uintptr_t)(polls + 1) &&
           read(data[READ_END], bytes, 1) == 1;
}

/* A poll for the child's byte, and with a count of two an operation that does nothing. */
static bool wait_by_uring(unsigned count)
{
    static struct io_uring_params ring;
    static int fd;
    static char *queues;
    static struct io_uring_sqe *entries;
    if (!queues) {
        fd = (int)syscall(SYS_io_uring_setup, 2, &ring);
        require(fd >= 0 && ring.features & IORING_FEAT_SINGLE_MMAP);
        queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
        entries = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
        require(queues != MAP_FAILED && entries != MAP_FAILED);
        entries[0] =
            (struct io_uring_sqe){IORING_OP_POLL_ADD, .fd = data[READ_END], .poll_events = POLLIN};
        ((unsigned *)(queues + ring.sq_off.array))[1] = count - 1;
    }
    _Atomic unsigned *head = (void *)(queues + ring.cq_off.head);
    _Atomic unsigned *tail = (void *)(queues + ring.cq_off.tail);
    entries[1] = first ? entries[0] : (struct io_uring_sqe){IORING_OP_NOP};
    *(_Atomic unsigned *)(queues + ring.sq_off.tail) += count;
    put(requests[WRITE_END]);
    long left = first ? count - syscall(SYS_io_uring_enter, fd, count, 0, 0, NULL, 0) : count;
    return syscall(SYS_io_uring_enter, fd, left, count, IORING_ENTER_GETEVENTS, NULL, 0) == left &&
           *tail == (*head += count) && read(data[READ_END], bytes, 1) == 1;
}

static bool wait_for_two(const char *kind)
{
    if (strncmp(kind, "aio", 3) == 0)
        return wait_by_aio(kind[3] ? &(struct timespec){600, 0} : NULL);
    if (strncmp(kind, "uring", 5) == 0)
        return wait_by_uring(kind[5] ? 2 : 1);
    put(first ? requests[WRITE_END] : data[WRITE_END]);
    put(requests[WRITE_END]);
    char control[64];
    struct msghdr message = {NULL, 0, &(struct iovec){bytes, 2}, 1, control, sizeof control};
    if (strcmp(kind, "recvmmsg") == 0)
        return recvmmsg(data[READ_END], (struct mmsghdr[]){{message}, {message}}, 2, 0, NULL) == 2;
    if (strcmp(kind, "control") == 0)
        return recvmsg(data[READ_END], &message, MSG_WAITALL) == 2;
    return read(data[READ_END], bytes, 2) == 2;
}

static void open_terminal(void)
{
    struct termios modes;
    data[WRITE_END] = posix_openpt(O_RDWR | O_NOCTTY);
    unlockpt(data[WRITE_END]);
    data[READ_END] = open(ptsname(data[WRITE_END]), O_RDWR | O_NOCTTY);
    tcgetattr(data[READ_END], &modes);
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = 2;
    tcsetattr(data[READ_END], TCSANOW, &modes);
}

int main(int argc, char **argv)
{
    if (argc != 2 || pipe(requests))
        return 2;
    if (strcmp(argv[1], "terminal") == 0)
        open_terminal();
    else
        socketpair(AF_UNIX, strcmp(argv[1], "recvmmsg") == 0 ? SOCK_DGRAM : SOCK_STREAM, 0, data);
    if (fork() == 0) {
        close(requests[WRITE_END]);
        for (usleep(300000); read(requests[READ_END], bytes, 1) == 1;)
            put(data[WRITE_END]);
        _exit(0);
    }
    bool whole = true;
    for (; whole && clock() < CLOCKS_PER_SEC / 10; first = false)
        whole = wait_for_two(argv[1]);
    puts(whole ? "whole" : "short");
}
