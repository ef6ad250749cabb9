#include "profile/repeats.h"

/* STACK_EMPTY, which is nobody's child, ends the lists. */
struct link {
    uint32_t first_child, next_sibling;
};

/* Links the stacks from `first` on, and those that they extend, from the root down. */
static struct link *link_stacks(const struct profile *profile, size_t first)
{
    const struct profile_stack *stacks = profile->stacks.items;
    struct link *links = memory_zeroed(profile->stacks.count, sizeof *links);
    for (size_t id = first; id < profile->stacks.count; id++) {
        bool linked = false;
        for (uint32_t stack = (uint32_t)id; !linked; stack = stacks[stack].parent) {
            uint32_t parent = stacks[stack].parent;
            linked = parent >= first || parent == STACK_EMPTY || links[parent].first_child;
            links[stack].next_sibling = links[parent].first_child;
            links[parent].first_child = stack;
        }
    }
    return links;
}

static void enter(const struct profile *profile, uint32_t stack, uint32_t *times_on_stack)
{
    const struct profile_location *location = profile_stack_location(profile, stack);
    for (uint32_t i = 0; i < location->frame_count; i++) {
        uint32_t function = profile->frames.items[location->first_frame + i].function;
        if (times_on_stack[function]++ && stack >= profile->repeats->stack_count)
            array_push(profile->repeats, (struct repeat){stack, function});
    }
}

static void leave(const struct profile *profile, uint32_t stack, uint32_t *times_on_stack)
{
    const struct profile_location *location = profile_stack_location(profile, stack);
    for (uint32_t i = 0; i < location->frame_count; i++)
        times_on_stack[profile->frames.items[location->first_frame + i].function]--;
}

static void add_new_stacks(const struct profile *profile)
{
    struct link *links = link_stacks(profile, MAX(profile->repeats->stack_count, (size_t)1));
    uint32_t *times_on_stack = memory_zeroed(profile->functions.count, sizeof *times_on_stack);
    for (uint32_t stack = links[STACK_EMPTY].first_child; stack != STACK_EMPTY;) {
        /* Siblings lie anywhere in memory, and the walk would otherwise wait for each. */
        __builtin_prefetch(&links[links[stack].next_sibling]);
        __builtin_prefetch(&profile->stacks.items[links[stack].next_sibling]);
        enter(profile, stack, times_on_stack);
        uint32_t next = links[stack].first_child;
        for (; !next && stack != STACK_EMPTY; stack = profile->stacks.items[stack].parent) {
            leave(profile, stack, times_on_stack);
            next = links[stack].next_sibling;
        }
        stack = next;
    }
    free(times_on_stack);
    free(links);
}

const struct repeats *repeats_of(const struct profile *profile)
{
    struct repeats *repeats = profile->repeats;
    if (repeats->symbol_generation != profile->symbol_generation)
        repeats->count = repeats->stack_count = 0;
    if (repeats->stack_count < profile->stacks.count)
        add_new_stacks(profile);
    repeats->stack_count = profile->stacks.count;
    repeats->symbol_generation = profile->symbol_generation;
    return repeats;
}
