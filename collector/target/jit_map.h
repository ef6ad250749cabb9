/* The names that a process gives to the code that it generates, in /tmp/perf-PID.map. */
#pragma once

#include "target/name_table.h"

struct jit_map {
    int fd; /* -1 until the file has been found */
    int64_t offset;
    int64_t next_look_ns;
    struct name_table names;
};

struct jit_map *jit_map_create(void);
void jit_map_destroy(struct jit_map *map);

/* Reads what has been added to the file, unless it has only just looked. */
void jit_map_refresh(struct jit_map *map, int32_t pid, int32_t ancestor_pid);
/* For a new map: takes the names of the processes that this one was forked from, whose code it has.
 * `parent_pid` may be 0 if none is known. */
void jit_map_inherit(struct jit_map *map, int32_t pid, int32_t parent_pid);
