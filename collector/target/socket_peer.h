/* Asks the kernel, through sock_diag(7), what a socket is connected to. It knows only the sockets
 * of this process's network namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct socket_peer {
    char name[128];   /* `10.0.0.7:5432`, `/run/db.sock`, `client of /run/db.sock` */
    uint64_t inode;   /* of the other end, if that is on this host; or 0 */
    bool is_accepted; /* it came from a listening socket, or is one */
    bool listens;
};

/* `protocol` is the socket's system.sockprotoname attribute. False if nothing is known. */
bool socket_peer_find(uint64_t inode, const char *protocol, struct socket_peer *peer);
