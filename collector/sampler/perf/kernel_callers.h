/* Gives one thread's silent ticks their callers, from the few probes that caught it in the kernel.
 * The ticks say how much kernel time there was and when; the catches say whose it was.
 *
 * A catch stands for a known amount of CPU time, which is credited to its stack. Ticks are held
 * back until the next catch, and then shared out among the stacks in proportion to their credit,
 * which they use up. A stack therefore gets what its own catches vouch for, close to when they
 * happened. All stacks together may overdraw by about the sampling error of their credit and no
 * more. The remaining ticks, and those far from any catch, are written with no caller.
 *
 * A call that lasts for several ticks silences them all, so its credit goes to such runs alone. */
#pragma once

#include "base/array.h"
#include "experiment/stream_writer.h"
#include "sampler/perf/path_activity.h"

struct held_tick {
    struct sample_record record;
    uint64_t number; /* among the thread's ticks */
    uint32_t run;    /* how many in a row were silent, or 0 while they go on */
};

struct kernel_caller {
    uint64_t hash;
    struct frame_record *frames; /* `[kernel]` first; they own their texts */
    uint32_t depth;
    enum stack_root root;
    double credit_ns;
    double debt_ns;    /* time that it has had already, which its next credit pays for */
    double owed_ns;    /* credited less given, lately */
    double precedence; /* rises with its share at each tick, and falls when it gets one */
    bool long_calls;
    int64_t seen_ns;
};

/* Set the first three members and zero the rest. */
struct kernel_callers {
    struct stream_writer *writer;
    int64_t period_ns; /* what the latest silent tick weighed */
    uint64_t ticks;    /* of either kind, so far */

    double kernel_share;   /* of the recent ticks */
    double unplaced_share; /* of the recent silent ones */
    uint32_t run;          /* silent ticks since the last sample */
    ARRAY(struct held_tick) held;
    ARRAY(struct kernel_caller) callers;
    struct path_activity activity; /* the owner notes each sample here */

    double balance_ns; /* credited less placed, lately */
    double variance;   /* of that */
    double weight_ns;  /* of a usual catch */
    double spacing;    /* the usual number of ticks from one catch to the next */
    uint64_t caught_at_tick;
    int64_t active_ns; /* of the latest tick or catch */
    double reach_ns;   /* how much more may be placed before the next catch */
    /* The latest catch's call, for the ticks in it that are still to be reported. */
    uint64_t call_hash;
    int64_t call_from_ns, call_to_ns;
};

struct kernel_catch {
    uint64_t caller;
    int64_t weight_ns; /* the CPU time that it stands for; 0 unless its instant was a random one */
    /* The thread was in that call all this while, and ran for `ran_ns` of it. */
    int64_t from_ns, to_ns, ran_ns;
};

/* Writes what is held, and frees the rest. */
void kernel_callers_finish(struct kernel_callers *callers);

void kernel_callers_silent_tick(struct kernel_callers *callers, const struct sample_record *tick);
/* A tick that gave a sample. One that falls in the last moments of a system call is delivered just
 * after it, where a probe counts as inside; then `returned_from` is its stack, and otherwise NULL.
 */
void kernel_callers_sample(struct kernel_callers *callers, const struct stack_record *returned_from,
                           int64_t time_ns);
/* Keeps the stack for a catch, which should follow soon. The result is not 0. */
uint64_t kernel_callers_identify(struct kernel_callers *callers, const struct stack_record *stack,
                                 int64_t time_ns);
void kernel_callers_catch(struct kernel_callers *callers, const struct kernel_catch *caught);
/* Writes the ticks that have been held long enough. While the thread is being `probed`, those that
 * need a later catch or more samples are held for longer. */
void kernel_callers_release(struct kernel_callers *callers, int64_t now_ns, bool probed);
