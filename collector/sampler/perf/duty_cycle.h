/* Holds down what the threads' clocks cost a target that switches very often.
 *
 * The kernel stops and starts a timer at each switch, which on a virtual machine can take longer
 * than the switch itself. When that comes to much of the target's time, the clocks run only in
 * short windows, and a tick weighs as much more as the threads ran outside them. The windows fall
 * at random, whatever the target is doing, so every instant is as likely to be sampled. Switches
 * are still recorded throughout. Nothing here does I/O: the owner turns the clocks on and off. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sampler/perf/cost_budget.h"

/* Sums over all the threads, from the start. */
struct run_totals {
    uint64_t switches;
    int64_t ran_ns;
    int64_t clocked_ns; /* the part of that in windows, as their ticks measure it */
};

struct duty_cycle {
    int64_t switch_cost_ns; /* what the clocks add to a switch */
    bool wants_every_tick;  /* for the owner to set; granted for as long as `exemptions` allows */
    unsigned short random_state[3];
    unsigned ratio; /* of all time to that in windows; 1 while the clocks always run */
    double weight;  /* of a tick, in periods */
    bool resting;   /* the clocks are to be off */
    int64_t due_ns; /* for the next turn; INT64_MAX if there is none */

    struct cost_budget exemptions;
    int64_t turned_ns, turn_cost_ns;
    int64_t rest_owed_ns; /* what late turns have left to make up for */
    int64_t reviewed_ns;
    struct run_totals reviewed;
    double recent_ran_ns, recent_clocked_ns;
};

struct duty_cycle duty_cycle_begin(int64_t switch_cost_ns, int64_t now_ns);
/* Brings `weight`, `resting` and `due_ns` up to date. Returns whether a window or a rest begins. A
 * window that is ended late counts only up to its `due_ns`. */
bool duty_cycle_step(struct duty_cycle *cycle, struct run_totals totals, int64_t now_ns);
/* The owner took this much CPU time to turn the clocks on or off. */
void duty_cycle_note_turn(struct duty_cycle *cycle, int64_t cost_ns);
