/* A recorder of this very process, on a thread of its own, writing to a descriptor.
 * One thread at a time may use it. Functions that give an int give 0 or an errno. */
#pragma once

#include <stdbool.h>

struct log_thread;

/* Writes to a copy of `fd`. Timers are being recorded by the time that this returns, however slow
 * the reader. */
int log_thread_start(int fd, struct log_thread **made);
/* Waits until all so far is written. A failed write is given by this and every later call. */
int log_thread_flush(struct log_thread *log);
/* Ends the stream and frees the log; with `hang_up`, a socket is also shut for writing. Gives a
 * failed write that no flush has given. */
int log_thread_stop(struct log_thread *log, bool hang_up);
/* The same, but gives a stalled reader only a moment, and then leaves the thread behind. */
void log_thread_stop_at_exit(struct log_thread *log);
/* In a forked child: closes the inherited descriptors. */
void log_thread_abandon(struct log_thread *log);
