/* Takes samples by stopping threads, and deals with all that waitpid reports. */
#pragma once

#include "sampler/ptrace/task_table.h"
#include "sampler/ptrace/timed_seize.h"

/* One round of looking at the threads. */
struct tick {
    int64_t due_ns;
    int64_t queued_ns; /* for how long after that we had to wait for a CPU */
};

struct stopper {
    struct task_table *tasks;
    struct timed_seize seize;
    bool accepts_risk;
    uint32_t kernel_object;
    bool refusal_noticed;
    struct frame_record frames[RECORD_MAX_DEPTH];
};

void stopper_init(struct stopper *stopper, struct task_table *tasks, bool accepts_risk);
void stopper_free(struct stopper *stopper);

/* Asks a thread to stop, if that is safe now and would give a fair sample. Its sample is written
 * when it does, which may be at once: so this call, like the next two, may end any threads of the
 * table. */
void stopper_sample(struct stopper *stopper, struct followed_thread *thread, struct tick tick);
void stopper_attend(struct stopper *stopper);
/* Looks at the call in which a thread is blocked. If a stop could harm such a call, the thread is
 * not stopped again. */
void stopper_note_wait(struct stopper *stopper, struct followed_thread *thread);
/* Whether the thread has been asked to stop, and is yet to. */
bool stopper_awaits(struct followed_thread *thread);
/* Waits until no thread is traced, or until the deadline. */
void stopper_release_all(struct stopper *stopper, int64_t deadline_ns);
