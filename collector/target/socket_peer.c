#include "target/socket_peer.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

/* Samples must not pile up while a large table is listed. */
#define LONGEST_LISTING_NS (8 * NS_PER_MS)

typedef void reply_visitor(void *context, const struct nlmsghdr *reply);

static void ask_kernel(const void *request, size_t length, uint16_t flags, reply_visitor *visit,
                       void *context)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return;
    struct nlmsghdr header = {NLMSG_LENGTH(length), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)request, length}};
    int64_t stop_ns = clock_monotonic_ns() + LONGEST_LISTING_NS;
    bool goes_on = sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) > 0;
    for (; goes_on; goes_on &= clock_monotonic_ns() < stop_ns) {
        struct nlmsghdr replies[1024];
        long left = recv(fd, replies, sizeof replies, 0);
        goes_on = left > 0;
        for (struct nlmsghdr *reply = replies; NLMSG_OK(reply, left);
             reply = NLMSG_NEXT(reply, left))
            if (reply->nlmsg_type == SOCK_DIAG_BY_FAMILY)
                visit(context, reply);
    }
    close(fd);
}

struct unix_socket {
    bool found, listens;
    char path[110];
    uint32_t peer_inode;
};

static void read_unix_socket(void *context, const struct nlmsghdr *reply)
{
    struct unix_socket *found = context;
    found->found = true;
    long left = (long)reply->nlmsg_len - (long)NLMSG_LENGTH(sizeof(struct unix_diag_msg));
    found->listens =
        left >= 0 && ((struct unix_diag_msg *)NLMSG_DATA(reply))->udiag_state == TCP_LISTEN;
    for (struct rtattr *field = (void *)((struct unix_diag_msg *)NLMSG_DATA(reply) + 1);
         RTA_OK(field, left); field = RTA_NEXT(field, left)) {
        size_t length = RTA_PAYLOAD(field);
        if (field->rta_type == UNIX_DIAG_PEER && length == sizeof found->peer_inode)
            memcpy(&found->peer_inode, RTA_DATA(field), length);
        if (field->rta_type != UNIX_DIAG_NAME || !length || length >= sizeof found->path)
            continue;
        memcpy(found->path, RTA_DATA(field), length);
        if (!found->path[0])
            found->path[0] = '@';
    }
}

static struct unix_socket find_unix_socket(uint64_t inode)
{
    struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                    .udiag_states = UINT32_MAX,
                                    .udiag_ino = (uint32_t)inode,
                                    .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                                    .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    struct unix_socket found = {0};
    if (inode)
        ask_kernel(&request, sizeof request, 0, read_unix_socket, &found);
    return found;
}

static bool find_unix_peer(uint64_t inode, struct socket_peer *peer)
{
    struct unix_socket own = find_unix_socket(inode), other = find_unix_socket(own.peer_inode);
    peer->inode = own.peer_inode;
    peer->listens = own.listens;
    peer->is_accepted = *own.path && !*other.path;
    if (*other.path || *own.path)
        snprintf(peer->name, sizeof peer->name, "%s%s",
                 peer->is_accepted && peer->inode ? "client of " : "",
                 *other.path ? other.path : own.path);
    else
        snprintf(peer->name, sizeof peer->name, "socket:[%" PRIu64 "]", inode);
    return own.found;
}

struct inet_sockets {
    ARRAY_OF(struct inet_diag_msg);
};

/* An IPv6 socket that talks to an IPv4 address is listed as an IPv4 one. */
static void read_inet_socket(void *context, const struct nlmsghdr *reply)
{
    struct inet_sockets *sockets = context;
    struct inet_diag_msg socket;
    if (reply->nlmsg_len < NLMSG_LENGTH(sizeof socket))
        return;
    memcpy(&socket, NLMSG_DATA(reply), sizeof socket);
    uint32_t *own = socket.id.idiag_src, *other = socket.id.idiag_dst;
    if (socket.idiag_family == AF_INET6 && !other[0] && !other[1] && other[2] == htonl(0xffff)) {
        socket.idiag_family = AF_INET;
        own[0] = own[3], other[0] = other[3];
        own[2] = own[3] = other[2] = other[3] = 0;
    }
    array_push(sockets, socket);
}

static void name_inet_peer(const struct inet_diag_msg *own, struct socket_peer *peer)
{
    const struct inet_diag_sockid *id = &own->id;
    char address[INET6_ADDRSTRLEN] = "";
    inet_ntop(own->idiag_family, id->idiag_dport ? id->idiag_dst : id->idiag_src, address,
              sizeof address);
    bool is_v6 = own->idiag_family == AF_INET6;
    snprintf(peer->name, sizeof peer->name, "%s%s%s:%u", is_v6 ? "[" : "", address,
             is_v6 ? "]" : "", ntohs(id->idiag_dport ? id->idiag_dport : id->idiag_sport));
}

static bool find_inet_peer(uint64_t inode, uint8_t protocol, struct socket_peer *peer)
{
    struct inet_sockets sockets = {0};
    struct inet_diag_req_v2 request = {AF_INET, protocol, .idiag_states = ~(1U << TCP_TIME_WAIT)};
    ask_kernel(&request, sizeof request, NLM_F_DUMP, read_inet_socket, &sockets);
    request.sdiag_family = AF_INET6;
    ask_kernel(&request, sizeof request, NLM_F_DUMP, read_inet_socket, &sockets);
    const struct inet_diag_msg *own = NULL;
    array_each (socket, &sockets)
        own = socket->idiag_inode == inode ? socket : own;
    for (size_t i = 0; own && i < sockets.count; i++) {
        const struct inet_diag_msg *socket = &sockets.items[i];
        const struct inet_diag_sockid *a = &own->id, *b = &socket->id;
        peer->is_accepted |= socket->idiag_state == TCP_LISTEN && b->idiag_sport == a->idiag_sport;
        if (a->idiag_dport && a->idiag_dport == b->idiag_sport &&
            a->idiag_sport == b->idiag_dport &&
            memcmp(a->idiag_dst, b->idiag_src, sizeof a->idiag_dst) == 0)
            peer->inode = socket->idiag_inode;
    }
    bool found = own;
    peer->listens = own && own->idiag_state == TCP_LISTEN;
    if (found)
        name_inet_peer(own, peer);
    array_free(&sockets);
    return found;
}

bool socket_peer_find(uint64_t inode, const char *protocol, struct socket_peer *peer)
{
    *peer = (struct socket_peer){0};
    if (strncmp(protocol, "UNIX", 4) == 0)
        return find_unix_peer(inode, peer);
    if (strncmp(protocol, "TCP", 3) == 0 || strncmp(protocol, "UDP", 3) == 0)
        return find_inet_peer(inode, *protocol == 'T' ? IPPROTO_TCP : IPPROTO_UDP, peer);
    return false;
}
