/* The breakpoints that time one function at one address, in all the processes that have it there.
 * Threads and children inherit them.
 *
 * One is at the entry of each copy. The others are at its return instructions if all of those fit.
 * Otherwise they go to the addresses that its calls are seen to return to, in turns if those are
 * too many as well. The entries stay on while the others move, so a missed exit shows
 * at the next entry and cannot make two calls into one. */
#pragma once

#include "proc/process_tree.h"
#include "sampler/function_locator.h"
#include "sampler/perf/breakpoints.h"
#include "sampler/perf/function_exits.h"

enum breakpoint_place { PLACE_NONE, PLACE_ENTRY, PLACE_RETURN_INSTRUCTION, PLACE_RETURN_ADDRESS };

struct placed_breakpoint {
    enum breakpoint_place place;
    uint64_t address;
    int64_t placed_ns;
    bool awaited;                          /* a timed call is going to return there */
    ARRAY(struct breakpoint_group) events; /* for each thread and CPU */
};

struct function_breakpoints {
    struct breakpoints *breakpoints;
    uint64_t inode, mapped_at; /* of its binary's code */
    struct pid_list pids;
    int64_t installed_ns; /* children that are forked later have inherited them */
    unsigned slots;       /* that it may use */
    struct placed_breakpoint placed[BREAKPOINT_SLOTS];
    bool on;
    bool follows_callers; /* the return instructions do not do */
    bool uncertain;       /* they may not */
    bool takes_turns;
    ARRAY(uint64_t) wanted; /* return addresses that wait for a slot, the oldest first */
    int failure;            /* the errno for a thread that could not be given them, or 0 */
};

/* Chooses the places, in a zeroed set. False if no function begins at one of those addresses. */
bool function_breakpoints_plan(struct function_breakpoints *set, struct module *module,
                               uint64_t bias, const struct function_copies *copies,
                               unsigned most_slots);
void function_breakpoints_free(struct function_breakpoints *set);

/* Adds a process that has not inherited them. */
void function_breakpoints_install(struct function_breakpoints *set, pid_t pid);
void function_breakpoints_switch(struct function_breakpoints *set, bool on);

/* NULL if there is none at that address. */
struct placed_breakpoint *function_breakpoints_at(struct function_breakpoints *set,
                                                  uint64_t address);
/* Notes a call that returns to that address. Returns whether its exit is likely to be seen. */
bool function_breakpoints_expect(struct function_breakpoints *set, uint64_t return_address);
/* Gives slots to the return addresses that wait for one. */
void function_breakpoints_move(struct function_breakpoints *set, int64_t now_ns);
