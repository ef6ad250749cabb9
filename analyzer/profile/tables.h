/* Inside this folder: interning. Each function returns the id of its entry, adding it if new. */
#pragma once

#include "profile/loader.h"

/* Adds the entries that every profile has: OBJECT_ID_NONE, the root stacks and the built-in
 * metrics. */
void tables_begin(struct profile *profile);
void tables_free(struct profile *profile);

uint32_t tables_object(struct profile *profile, const struct object_record *record);
uint32_t tables_location(struct profile *profile, struct frame_record frame);
uint32_t tables_stack(struct profile *profile, uint32_t parent, uint32_t location);
/* The twin that holds a stack's estimates: see MARK_ESTIMATED. */
uint32_t tables_estimated_stack(struct profile *profile, uint32_t stack);
enum metric tables_metric(struct profile *profile, const struct metric_record *record);
uint32_t tables_weight(struct profile *profile, struct weight weight);
uint32_t tables_thread(struct profile *profile, uint32_t stream, struct thread_id id);
void tables_name_thread(struct profile *profile, uint32_t thread, const char *name);
/* Sets each process's `program`. */
void tables_add_programs(struct profile *profile);
uint32_t tables_timer(struct profile *profile, const struct timer_record *record);
uint32_t tables_function(struct profile *profile, struct profile_function function);
uint32_t tables_file(struct profile *profile, const char *path);

/* Starts fetching what tables_find_stack will read for these two. */
static inline void tables_prefetch_stack(const struct profile *profile, uint32_t parent,
                                         uint32_t location)
{
    __builtin_prefetch(&profile->stacks.items[parent + 1]);
    hash_index_prefetch(&profile->loader->stack_index, hash_pair(parent, location));
}

/* NO_ID if it is new. */
static inline uint32_t tables_find_stack(const struct profile *profile, uint32_t parent,
                                         uint32_t location)
{
    /* A branch is added in one piece, so a stack's first child usually has the very next id, and
     * is then left out of the index. */
    const struct profile_stack *stacks = profile->stacks.items;
    uint32_t id = parent + 1;
    if (id == profile->stacks.count)
        return NO_ID;
    struct hash_probe probe = hash_probe_for(hash_pair(parent, location));
    do {
        if (stacks[id].parent == parent &&
            (stacks[id].location == location ||
             profile->locations.items[stacks[id].location].recorded == location))
            return id;
    } while (hash_index_next(&profile->loader->stack_index, &probe, &id));
    return NO_ID;
}
