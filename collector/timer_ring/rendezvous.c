#include "timer_ring/rendezvous.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"
#include "timer_ring/decimal.h"

enum { BACKLOG = 4096 };

union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

uint64_t rendezvous_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

struct ring_contact rendezvous_contact_of(uint64_t pid_namespace, pid_t pid, unsigned index)
{
    struct ring_contact contact = {0};
    char *end = decimal_put(stpcpy(contact.address, "hotspan/"), pid_namespace);
    end = decimal_put(stpcpy(end, "/"), (uint32_t)pid);
    decimal_put(stpcpy(end, "/"), index);
    return contact;
}

char *rendezvous_format(const struct ring_contact *contact)
{
    return memory_format("%u,%s,%s", contact->uid, contact->address, contact->token);
}

/* Copies the field that follows a comma, and returns its end; NULL if it is not there or too big.
 */
static const char *take_field(const char *text, char *field, size_t field_bytes)
{
    if (!text || *text++ != ',')
        return NULL;
    size_t length = strcspn(text, ",");
    if (length >= field_bytes)
        return NULL;
    memcpy(field, text, length);
    return text + length;
}

bool rendezvous_parse(const char *text, struct ring_contact *contact)
{
    char *end;
    *contact = (struct ring_contact){.uid = (uint32_t)strtoul(text, &end, 10)};
    const char *rest = take_field(end, contact->address, sizeof contact->address);
    return take_field(rest, contact->token, sizeof contact->token) != NULL;
}

static int close_and_fail(int fd, int code)
{
    close(fd);
    errno = code;
    return -1;
}

static int open_socket(const struct ring_contact *contact, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(contact->address, sizeof contact->address);
    memcpy(address.sun_path + 1, contact->address, length);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);

    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    bool done = listening
                    ? bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, BACKLOG) == 0
                    : connect(fd, (struct sockaddr *)&address, size) == 0;
    return done ? fd : close_and_fail(fd, errno);
}

static bool read_peer(int connection, struct ucred *peer)
{
    socklen_t size = sizeof *peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

int rendezvous_connect(const struct ring_contact *contact, pid_t *collector)
{
    int connection = open_socket(contact, false);
    if (connection < 0)
        return -1;
    /* Anyone can take an abstract address. */
    struct ucred peer;
    if (!read_peer(connection, &peer) ||
        (peer.uid != contact->uid && peer.uid != geteuid() && peer.uid != 0))
        return close_and_fail(connection, ECONNREFUSED);
    *collector = peer.pid;
    return connection;
}

bool rendezvous_send(int connection, int ring_fd, const struct rendezvous_offer *offer)
{
    union descriptor_message control = {.bytes = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof ring_fd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &ring_fd, sizeof ring_fd);
    struct iovec body = {(void *)offer, sizeof *offer};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return sendmsg(connection, &message, MSG_NOSIGNAL) == sizeof *offer;
}

bool rendezvous_is_listening(const struct ring_contact *contact)
{
    pid_t collector;
    int connection = rendezvous_connect(contact, &collector);
    if (connection < 0)
        return errno != ECONNREFUSED;
    close(connection);
    return true;
}

int rendezvous_listen(const struct ring_contact *contact)
{
    return open_socket(contact, true);
}

int rendezvous_accept(int listener, struct ucred *sender)
{
    int connection = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection >= 0 && !read_peer(connection, sender))
        return close_and_fail(connection, errno);
    return connection;
}

int rendezvous_receive(int connection, struct rendezvous_offer *offer)
{
    union descriptor_message control = {.bytes = {0}};
    struct iovec body = {offer, sizeof *offer};
    /* Room for exactly one descriptor: the kernel closes any others. */
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t length = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
    if (length < 0)
        return -1;
    if (control.header.cmsg_type != SCM_RIGHTS ||
        control.header.cmsg_len != CMSG_LEN(sizeof(int))) {
        errno = message.msg_flags & MSG_CTRUNC ? EMFILE : EBADMSG;
        return -1;
    }
    int ring_fd;
    memcpy(&ring_fd, CMSG_DATA(&control.header), sizeof ring_fd);
    if (length != sizeof *offer || offer->slot >= RING_READERS)
        return close_and_fail(ring_fd, EBADMSG);
    return ring_fd;
}
