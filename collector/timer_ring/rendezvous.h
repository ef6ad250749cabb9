/* How a new ring reaches the collectors that are already recording. The process sends its memfd to
 * a collector's socket and carries on without an answer: the descriptor waits in the socket, and
 * keeps the events, even if the process is gone before the collector looks.
 *
 * A process learns of collectors from its environment, from its parent's ring at a fork, and by
 * trying the addresses that are named after itself and its ancestors.
 * The process's side is async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "timer_ring/layout.h"

#define RENDEZVOUS_VARIABLE "HOTSPAN_COLLECTOR"

struct rendezvous_offer {
    uint32_t slot; /* the reader's place that has been kept for this collector */
    char token[36];
};

/* The inode of our PID namespace, or 0 if unknown. */
uint64_t rendezvous_pid_namespace(void);

/* The `index`th address, below RING_READERS, for collectors of process `pid`. */
struct ring_contact rendezvous_contact_of(uint64_t pid_namespace, pid_t pid, unsigned index);

/* A contact as the value of the environment variable, and back. The caller frees the text. */
char *rendezvous_format(const struct ring_contact *contact);
bool rendezvous_parse(const char *text, struct ring_contact *contact);

/* The process's side. Connecting gives -1 unless the listener is the contact's user, ours or root;
 * `collector` is then its pid, or 0 if that lies outside our namespace. */
int rendezvous_connect(const struct ring_contact *contact, pid_t *collector);
bool rendezvous_send(int connection, int ring_fd, const struct rendezvous_offer *offer);
bool rendezvous_is_listening(const struct ring_contact *contact);

/* The collector's side. All descriptors are non-blocking; -1 is failure, with errno. */
int rendezvous_listen(const struct ring_contact *contact);
int rendezvous_accept(int listener, struct ucred *sender);
/* Returns the ring's descriptor. EAGAIN means that the offer may yet come. */
int rendezvous_receive(int connection, struct rendezvous_offer *offer);
