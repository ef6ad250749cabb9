#include "sampler/perf/function_breakpoints.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "elf/cfi_index.h"

enum { MAX_WANTED = 64, THREAD_PASSES = 2 };
#define TURN_NS (50 * NS_PER_MS)
#define LONGEST_TURN_NS (5 * NS_PER_SECOND)

bool function_breakpoints_plan(struct function_breakpoints *set, struct module *module,
                               uint64_t bias, const struct function_copies *copies,
                               unsigned most_slots)
{
    struct function_exits exits = {0};
    for (unsigned at = 0; at < MIN(copies->count, most_slots - 1); at++) {
        struct module_range code = copies->code[at];
        struct cfi_description description = {0};
        if (!code.size && cfi_index_find(module, code.address, &description) &&
            description.code.address == code.address)
            code = description.code;
        if (!code.size)
            return false;
        function_exits_find(module, code, &exits);
        set->placed[set->slots++] = (struct placed_breakpoint){PLACE_ENTRY, code.address + bias};
    }
    set->follows_callers =
        exits.incomplete || !exits.count || set->slots + exits.count > most_slots;
    set->uncertain = exits.uncertain;
    for (unsigned at = 0; at < exits.count && set->slots < most_slots; at++)
        set->placed[set->slots++] =
            (struct placed_breakpoint){PLACE_RETURN_INSTRUCTION, exits.addresses[at] + bias};
    if (set->follows_callers)
        set->slots = most_slots;
    return true;
}

static void remove_breakpoint(struct function_breakpoints *set, struct placed_breakpoint *placed)
{
    array_each (event, &placed->events)
        breakpoints_close(set->breakpoints, event);
    array_free(&placed->events);
}

void function_breakpoints_free(struct function_breakpoints *set)
{
    for (unsigned at = 0; at < BREAKPOINT_SLOTS; at++)
        remove_breakpoint(set, &set->placed[at]);
    array_free(&set->pids);
    array_free(&set->wanted);
}

/* Returns the cause of a failure, or 0. */
static int open_on_thread(struct function_breakpoints *set, struct placed_breakpoint *placed,
                          pid_t tid)
{
    const struct perf_watches *watches = set->breakpoints->watches;
    struct perf_trap trap = {TRAP_BREAKPOINT, placed->address, sizeof(uint64_t), .inherited = true};
    for (size_t place = 0; place < watches->cpus; place++) {
        struct breakpoint_group event = {0};
        if (!breakpoints_open(set->breakpoints, BREAKPOINT_USER_TIMERS, &trap, 1, tid,
                              watches->rings[place].cpu, &event))
            return errno == ESRCH ? 0 : errno;
        if (set->on)
            ioctl(event.fds[0], PERF_EVENT_IOC_ENABLE, 0);
        array_push(&placed->events, event);
    }
    return 0;
}

/* A thread that starts meanwhile may have inherited them or not. If it has, it lacks the slots for
 * more, or reports each hit twice. */
static void open_on_process(struct function_breakpoints *set, unsigned first, unsigned end,
                            pid_t pid)
{
    struct pid_list tids = {0};
    struct id_map done = {0};
    for (int pass = 0; pass < THREAD_PASSES; pass++) {
        process_tree_threads(pid, &tids);
        array_each (tid, &tids) {
            if (id_map_get(&done, (uint32_t)*tid) != NO_ID)
                continue;
            id_map_put(&done, (uint32_t)*tid, 0);
            for (unsigned at = end; at-- > first;) {
                int cause = set->placed[at].place ? open_on_thread(set, &set->placed[at], *tid) : 0;
                set->failure = cause && !pass ? cause : set->failure;
            }
        }
    }
    id_map_free(&done);
    array_free(&tids);
}

void function_breakpoints_install(struct function_breakpoints *set, pid_t pid)
{
    array_push(&set->pids, pid);
    open_on_process(set, 0, set->slots, pid);
    set->installed_ns = clock_monotonic_ns();
}

/* The entries come first in `placed`, so they are switched on last and off first. */
void function_breakpoints_switch(struct function_breakpoints *set, bool on)
{
    for (unsigned at = 0; at < set->slots && on != set->on; at++)
        array_each (event, &set->placed[on ? set->slots - 1 - at : at].events)
            ioctl(event->fds[0], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    set->on = on;
}

struct placed_breakpoint *function_breakpoints_at(struct function_breakpoints *set,
                                                  uint64_t address)
{
    for (unsigned at = 0; at < set->slots; at++)
        if (set->placed[at].place && set->placed[at].address == address)
            return &set->placed[at];
    return NULL;
}

bool function_breakpoints_expect(struct function_breakpoints *set, uint64_t return_address)
{
    if (!set->follows_callers || function_breakpoints_at(set, return_address))
        return true;
    bool known = false;
    array_each (address, &set->wanted)
        known |= *address == return_address;
    if (!known && set->wanted.count < MAX_WANTED)
        array_push(&set->wanted, return_address);
    return !set->takes_turns;
}

static struct placed_breakpoint *slot_to_move(struct function_breakpoints *set, int64_t now_ns)
{
    struct placed_breakpoint *chosen = NULL;
    for (struct placed_breakpoint *placed = set->placed + set->slots; placed-- > set->placed;) {
        if (placed->place == PLACE_NONE || placed->place == PLACE_RETURN_INSTRUCTION)
            return placed;
        if (placed->place == PLACE_RETURN_ADDRESS &&
            now_ns - placed->placed_ns > (placed->awaited ? LONGEST_TURN_NS : TURN_NS) &&
            (!chosen || placed->placed_ns < chosen->placed_ns))
            chosen = placed;
    }
    set->takes_turns = true;
    return chosen;
}

void function_breakpoints_move(struct function_breakpoints *set, int64_t now_ns)
{
    for (struct placed_breakpoint *placed;
         set->wanted.count && (placed = slot_to_move(set, now_ns));) {
        remove_breakpoint(set, placed);
        *placed = (struct placed_breakpoint){PLACE_RETURN_ADDRESS, set->wanted.items[0], now_ns};
        memmove(set->wanted.items, set->wanted.items + 1,
                --set->wanted.count * sizeof *set->wanted.items);
        unsigned at = (unsigned)(placed - set->placed);
        array_each (pid, &set->pids)
            open_on_process(set, at, at + 1, *pid);
    }
}
