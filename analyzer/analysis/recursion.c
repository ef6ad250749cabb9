/* Each stack is given the parent and the location that spell its folded path. A path may be cut
 * between two inlined frames of a location, and a new location then holds the frames that remain.
 */
#include "analysis/recursion.h"

struct folded_stack {
    uint32_t parent;
    ARRAY(struct profile_frame) frames; /* of its location, outermost first */
};

/* Cuts the path back to just above the function, if that is on it. */
static bool return_to(struct folded_stack *path, const struct profile *folded, uint32_t function)
{
    for (size_t i = 0; i < path->frames.count; i++) {
        if (path->frames.items[i].function == function) {
            path->frames.count = i;
            return true;
        }
    }
    for (uint32_t stack = path->parent; stack != STACK_EMPTY;
         stack = folded->stacks.items[stack].parent) {
        const struct profile_location *location = profile_stack_location(folded, stack);
        const struct profile_frame *frames = &folded->frames.items[location->first_frame];
        for (uint32_t i = 0; i < location->frame_count; i++) {
            if (frames[i].function != function)
                continue;
            path->parent = folded->stacks.items[stack].parent;
            path->frames.count = 0;
            for (uint32_t outer = location->frame_count; --outer > i;)
                array_push(&path->frames, frames[outer]);
            return true;
        }
    }
    return false;
}

static void fold_stack(struct profile *folded, struct profile_stack *stack,
                       struct folded_stack *path)
{
    struct profile_location location = folded->locations.items[stack->location];
    bool recurs = false;
    path->parent = stack->parent;
    path->frames.count = 0;
    for (uint32_t i = location.frame_count; i-- > 0;) {
        struct profile_frame frame = folded->frames.items[location.first_frame + i];
        /* `[unknown in app]` may be another function each time. */
        if (function_name(folded, frame.function)[0] != '[')
            recurs |= return_to(path, folded, frame.function);
        array_push(&path->frames, frame);
    }
    stack->parent = path->parent;
    if (!recurs || (location.frame_count == 1 && path->frames.count == 1))
        return;
    location.first_frame = (uint32_t)folded->frames.count;
    location.frame_count = (uint32_t)path->frames.count;
    while (path->frames.count)
        array_push(&folded->frames, path->frames.items[--path->frames.count]);
    stack->location = (uint32_t)folded->locations.count;
    array_push(&folded->locations, location);
}

#define TAKE_COPY(array)                                                                    \
    ((array)->items = memory_copy((array)->items, (array)->count * sizeof *(array)->items), \
     (array)->capacity = (array)->count)

struct profile *recursion_fold(const struct profile *profile)
{
    struct profile *folded = memory_copy(profile, sizeof *profile);
    TAKE_COPY(&folded->stacks);
    TAKE_COPY(&folded->locations);
    TAKE_COPY(&folded->frames);
    struct folded_stack path = {0};
    for (size_t id = STACK_EMPTY + 1; id < folded->stacks.count; id++)
        fold_stack(folded, &folded->stacks.items[id], &path);
    array_free(&path.frames);
    return folded;
}

void recursion_destroy(struct profile *folded)
{
    if (!folded)
        return;
    array_free(&folded->stacks);
    array_free(&folded->locations);
    array_free(&folded->frames);
    free(folded);
}

void recursion_fold_weights(struct stack_weights *weights)
{
    struct profile *folded = recursion_fold(weights->profile);
    recursion_destroy(weights->folded_profile);
    weights->profile = weights->folded_profile = folded;
}
