/* Inside this folder: what one stack says about OpenMP, and how it is shown. See openmp.h. */
#pragma once

#include "profile/loader.h"

/* A zeroed one has not been read yet. */
struct openmp_stack {
    /* Where it enters the runtime to run a region, as shown; STACK_EMPTY if it does not. */
    uint32_t launch;
    uint32_t body;   /* the frames from there on, as a stack of their own */
    uint32_t region; /* a location in the outermost region; NO_ID in a wait that is outside any */
    uint32_t shown;
    bool of_worker; /* with no `launch`, it has yet to be grafted */
};

struct openmp_stacks {
    struct profile *profile;
    ARRAY(struct openmp_stack) by_stack;
    struct id_map joined;  /* by launch and body */
    struct id_map regions; /* by launch: a location in its region, or 0 if it has several */
    ARRAY(uint32_t) path;  /* scratch: locations from the root */
};

bool openmp_stacks_is_runtime_object(const struct profile_object *object);
bool openmp_stacks_is_runtime(const struct profile *profile,
                              const struct profile_function *function);

/* The function of a location in a region; NO_ID for NO_ID. */
uint32_t openmp_stacks_function(const struct profile *profile, uint32_t location);
/* Takes any stack but an estimate, also one that has been rewritten. */
struct openmp_stack openmp_stacks_read(struct openmp_stacks *stacks, uint32_t stack);
/* A location in the region that a launch was seen to run, or NO_ID. */
uint32_t openmp_stacks_region_of(const struct openmp_stacks *stacks, uint32_t launch);
/* The stack's body on top of `launch`. A wait is put inside the launch's region. */
uint32_t openmp_stacks_join(struct openmp_stacks *stacks, uint32_t launch,
                            struct openmp_stack stack);
void openmp_stacks_free(struct openmp_stacks *stacks);
