/* One process's executable mappings, in address order. */
#pragma once

#include "target/image.h"
#include "target/jit_map.h"
#include "unwind/unwinder.h"

enum { PROCESS_MAX_MAPPINGS = 1 << 17 };

/* What a mapping holds is found out when a stack first passes through it. */
enum mapping_kind {
    MAPPING_UNSEEN = 0,
    MAPPING_IMAGE,
    MAPPING_UNREADABLE, /* a file that we cannot read */
    MAPPING_VDSO,
    MAPPING_GENERATED,
};

struct mapping {
    struct unwind_region region; /* first, so that a frame's region leads to its mapping */
    enum mapping_kind kind;
    uint32_t object;
    struct image *image;        /* a reference, for MAPPING_IMAGE */
    uint64_t checked_at;        /* the walk after which it was last compared with the process */
    struct target_mapping told; /* owns its path, which never ends in " (deleted)" */
    /* Servers move their code to anonymous or huge pages at the same address. This is a mapping of
     * the file that such memory replaced or lies within, if its path, which it owns, is not NULL.
     */
    struct target_mapping origin;
};

struct mappings {
    ARRAY_OF(struct mapping);
};

struct process {
    int32_t pid;
    int32_t ancestor_pid;
    bool forked; /* from that ancestor, and has run no other program since */
    struct mappings mappings;
    uint64_t version;        /* of the mappings, which no other process has had */
    struct jit_map *jit_map; /* NULL until generated code is sampled */
    struct runtime *runtime; /* or NULL */
    bool runtime_sought;
    bool generator_sought, generator_found; /* a runtime that knows its generated code */
    unsigned nameless_samples;
    uint32_t passing_serial; /* for its generated code: see struct module */
    int64_t serial_expiry_ns;
    int64_t next_reread_ns;
};

struct process *process_create(int32_t pid);
struct process *process_fork(const struct process *parent, int32_t pid);
void process_destroy(struct process *process);

void process_exec(struct process *process);
void process_map(struct process *process, const struct target_mapping *mapping);
/* Keeps what is known of the mappings that have not changed. */
bool process_read_maps(struct process *process);
struct mapping *process_find(const struct process *process, uint64_t address);
/* The first mapping that ends above the address, or NULL. */
struct mapping *process_find_next(const struct process *process, uint64_t address);

/* Makes it stand for the part of its origin's file from that offset on. */
void mapping_adopt_origin(struct mapping *mapping, uint64_t file_offset);
/* Makes a mapping MAPPING_UNSEEN again. */
void mapping_forget(struct mapping *mapping);
/* Asks the living process whether this is still what it has there. `id` is one of its threads. */
bool mapping_is_current(const struct mapping *mapping, int32_t id);
