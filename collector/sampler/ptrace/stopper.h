/* Takes samples by stopping threads, and deals with all that waitpid reports. */
#pragma once

#include "sampler/ptrace/roster.h"
#include "sampler/ptrace/seizer.h"

struct stopper {
    struct roster *roster;
    struct seizer seizer;
    int64_t next_retry_ns; /* when `stopper_attend` has work even if no SIGCHLD comes */
    uint32_t kernel_object;
    bool refusal_noticed;
    struct frame_record frames[RECORD_MAX_DEPTH];
};

void stopper_init(struct stopper *stopper, struct roster *roster);
void stopper_free(struct stopper *stopper);

/* Asks a running thread to stop. Its sample is written when it does, which may be at once: so this
 * call, like the next two, may end any threads of the roster. */
void stopper_sample(struct stopper *stopper, struct followed_thread *thread);
void stopper_attend(struct stopper *stopper);
/* Whether the thread has been asked to stop, and is yet to. */
bool stopper_awaits(struct followed_thread *thread);
/* Waits until no thread is traced, or until the deadline. */
void stopper_release_all(struct stopper *stopper, int64_t deadline_ns);
