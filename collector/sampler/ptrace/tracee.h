/* The brief life of a tracee: interrupt, stop, release. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "sampler/ptrace/timed_seize.h"

/* 0 if we may trace the process, or else the errno. It is not disturbed. */
int tracee_probe(pid_t pid);

/* Attaches, and has the thread stop when it next runs. Returns 0 or the errno, which is
 * EAGAIN if the process is busy with exec. */
int tracee_interrupt(const struct timed_seize *seize, pid_t pid, pid_t tid);
/* Asks again, since a request can be lost in exec. False if the thread is not our tracee. */
bool tracee_remind(pid_t tid);

struct sampler_listener;

struct tracee_event {
    pid_t tid;
    bool stopped;   /* otherwise it has ended and been reaped */
    int signal;     /* stopped: one that was on its way to the thread, or 0 */
    bool was_child; /* ended: a process, and ours rather than only a tracee */
    int wait_status;
    int64_t cpu_ns; /* ended: all of its process's, and of the children that it waited for */
};

/* What has happened to any tracee or child; false if nothing has. Release every stop at once. */
bool tracee_next_event(struct tracee_event *event, const struct sampler_listener *listener);
bool tracee_has_event(pid_t tid);
void tracee_release(const struct tracee_event *event);
