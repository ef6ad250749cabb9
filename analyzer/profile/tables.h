/* Inside this folder: interning. Each function returns the id of its entry, adding it if new. */
#pragma once

#include "profile/loader.h"

/* Adds the entries that every profile has: OBJECT_ID_NONE and the root stacks. */
void tables_begin(struct profile *profile);
void tables_free(struct profile *profile);

uint32_t tables_object(struct profile *profile, const struct object_record *record);
uint32_t tables_location(struct profile *profile, uint32_t object, uint64_t address,
                         const char *name);
uint32_t tables_stack(struct profile *profile, uint32_t parent, uint32_t location);
uint32_t tables_weight(struct profile *profile, struct weight weight);
uint32_t tables_thread(struct profile *profile, uint32_t stream, struct thread_id id);
void tables_name_thread(struct profile *profile, uint32_t thread, const char *name);
uint32_t tables_timer(struct profile *profile, const struct timer_record *record);
uint32_t tables_function(struct profile *profile, struct profile_function function);
uint32_t tables_file(struct profile *profile, const char *path);

/* Starts fetching what tables_stack will read for these two. */
static inline void tables_prefetch_stack(const struct profile *profile, uint32_t parent,
                                         uint32_t location)
{
    __builtin_prefetch(&profile->stacks.items[parent + 1]);
    hash_index_prefetch(&profile->loader->stack_index, hash_pair(parent, location));
}
