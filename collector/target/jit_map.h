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
