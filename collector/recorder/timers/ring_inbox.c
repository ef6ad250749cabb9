#include "recorder/timers/ring_inbox.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define PATIENCE_NS (10 * NS_PER_SECOND)

/* Anyone can connect, so what a stranger can make us do and hold is bounded. */
enum { MAX_ACCEPTS_AT_ONCE = 8192, MAX_WAITING_CONNECTIONS = 128 };

void ring_inbox_open(struct ring_inbox *inbox)
{
    *inbox = (struct ring_inbox){0};
    uint64_t random[3];
    if (getrandom(random, sizeof random, GRND_NONBLOCK) != sizeof random)
        return;
    struct ring_contact contact = {.uid = geteuid()};
    snprintf(contact.address, sizeof contact.address, "hotspan/%016" PRIx64, random[0]);
    snprintf(contact.token, sizeof contact.token, "%016" PRIx64 "%016" PRIx64, random[1],
             random[2]);
    int fd = rendezvous_listen(&contact);
    if (fd < 0)
        return;
    inbox->contact = contact;
    array_push(&inbox->listeners, (struct inbox_socket){.fd = fd});
}

void ring_inbox_close_descriptors(struct ring_inbox *inbox)
{
    array_each (listener, &inbox->listeners)
        close(listener->fd);
    array_each (connection, &inbox->connections)
        close(connection->fd);
    inbox->listeners.count = inbox->connections.count = 0;
}

void ring_inbox_close(struct ring_inbox *inbox)
{
    ring_inbox_close_descriptors(inbox);
    array_free(&inbox->listeners);
    array_free(&inbox->connections);
}

void ring_inbox_listen_for(struct ring_inbox *inbox, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    uint64_t pid_namespace = rendezvous_pid_namespace();
    for (unsigned index = 0; index < RING_READERS; index++) {
        struct ring_contact contact = rendezvous_contact_of(pid_namespace, pid, index);
        struct inbox_socket listener = {rendezvous_listen(&contact), true, status.st_uid, pid};
        if (listener.fd >= 0) {
            array_push(&inbox->listeners, listener);
            return;
        }
    }
}

void ring_inbox_retire(struct ring_inbox *inbox, pid_t pid)
{
    array_each (listener, &inbox->listeners)
        listener->retired |= listener->target == pid;
}

struct receiver {
    void (*receive)(void *context, const struct ring_delivery *delivery);
    void *context;
};

/* Closes the connection and returns true, unless its offer is still to come. */
static bool settle(const struct ring_inbox *inbox, const struct inbox_socket *connection,
                   struct receiver receiver)
{
    struct rendezvous_offer offer = {0};
    int fd = rendezvous_receive(connection->fd, &offer);
    int code = fd < 0 ? errno : 0;
    if (code == EAGAIN && clock_monotonic_ns() - connection->accepted_ns < PATIENCE_NS)
        return false;
    close(connection->fd);
    if (code && code != EMFILE)
        return true;
    bool has_token =
        inbox->contact.token[0] && !memcmp(offer.token, inbox->contact.token, sizeof offer.token);
    bool has_user = connection->trusts_user && connection->sender.uid == connection->user;
    receiver.receive(receiver.context, &(struct ring_delivery){fd, connection->sender.pid,
                                                               offer.slot, has_token || has_user});
    return true;
}

/* Far cheaper than a failed accept, for which the kernel first builds a socket. */
static bool has_caller(const struct inbox_socket *listener)
{
    return poll(&(struct pollfd){.fd = listener->fd, .events = POLLIN}, 1, 0) > 0;
}

static void accept_all(struct ring_inbox *inbox, const struct inbox_socket *listener,
                       struct receiver receiver)
{
    for (int count = 0; count < MAX_ACCEPTS_AT_ONCE && has_caller(listener); count++) {
        struct inbox_socket connection = *listener;
        connection.fd = rendezvous_accept(listener->fd, &connection.sender);
        if (connection.fd < 0)
            return;
        connection.accepted_ns = clock_monotonic_ns();
        if (settle(inbox, &connection, receiver))
            continue;
        if (inbox->connections.count < MAX_WAITING_CONNECTIONS)
            array_push(&inbox->connections, connection);
        else
            close(connection.fd);
    }
}

void ring_inbox_collect(struct ring_inbox *inbox,
                        void (*receive)(void *context, const struct ring_delivery *delivery),
                        void *context)
{
    struct receiver receiver = {receive, context};
    size_t waiting = 0;
    array_each (connection, &inbox->connections)
        if (!settle(inbox, connection, receiver))
            inbox->connections.items[waiting++] = *connection;
    inbox->connections.count = waiting;

    size_t listening = 0;
    array_each (listener, &inbox->listeners) {
        accept_all(inbox, listener, receiver);
        if (listener->retired)
            close(listener->fd);
        else
            inbox->listeners.items[listening++] = *listener;
    }
    inbox->listeners.count = listening;
}
