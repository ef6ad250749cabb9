/* What a blocked thread waits on. The input is a system call of this process with the memory that
 * its arguments point to, and then the kernel's answer to a question about a socket. */
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz/harness.h"
#include "target/wait_object.h"

enum { POINTER = 0xc0, CALL_BYTES = 2 + SYSCALL_ARGUMENT_COUNT };

static struct cursor answer;

/* The linker puts this in the place of socket(2). */
int __wrap_socket(int domain, int type, int protocol); /* NOLINT */
int __wrap_socket(int domain, int type, int protocol)  /* NOLINT */
{
    (void)domain, (void)type, (void)protocol;
    static int kernel_end = -1;
    int ends[2];
    close(kernel_end);
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) == 0);
    kernel_end = ends[1];
    send(kernel_end, answer.next, cursor_left(&answer), 0);
    return ends[0];
}

static void list_none(void *context, struct pid_list *pids)
{
    (void)context, (void)pids;
}

/* Two bytes give the number, and one each argument; from POINTER up, that points into the rest. */
static void try_call(const uint8_t *data)
{
    struct blocked_call call = {{getpid(), getpid()}, .list_processes = list_none};
    snprintf(call.text, sizeof call.text, "%u", data[0] | (data[1] & 1) << 8);
    call.registers.values[REGISTER_SP] = UINT64_MAX;
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++) {
        uint8_t choice = data[2 + i];
        call.registers.values[architecture.syscall_arguments[i]] =
            choice < POINTER ? choice : (uintptr_t)data + CALL_BYTES + (choice - POINTER);
    }
    struct wait_objects objects = {0};
    struct wait_record record;
    if (wait_object_find(&objects, &call, &record))
        harness_touch(record.name);
    wait_objects_free(&objects);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= CALL_BYTES)
        try_call(data);
    answer = cursor_over(data, size);
    struct socket_peer peer;
    if (socket_peer_find(1, "UNIX", &peer))
        harness_touch(peer.name);
    if (socket_peer_find(1, "TCP", &peer))
        harness_touch(peer.name);
    return 0;
}
