/* Where the target's binaries make system calls, and which of those sites to try next when a thread
 * has kernel time that nothing explains. A site is the address of the instruction. What is learnt
 * of a binary holds for every process that maps it. */
#pragma once

#include "base/id_map.h"
#include "elf/module.h"
#include "target/target.h"
#include "unwind/architecture.h"

struct syscall_site {
    uint64_t address; /* the binary's own */
    /* Sites are tried in the order of `turn`, which each try puts off by `stride`. */
    uint64_t turn;
    uint32_t stride;
    int64_t used_ns; /* when a thread was last seen to use it, or 0 */
};

struct site_table {
    ARRAY_OF(struct syscall_site); /* by address */
    uint64_t scanned_to;
};

/* A zeroed one is empty and ready. */
struct syscall_sites {
    ARRAY(struct site_table) tables;
    struct id_map places; /* by the module's serial */
    uint64_t turn;
};

void syscall_sites_clear(struct syscall_sites *sites);

/* The site to try next in that process, or 0. It scans a little more code, of the binaries that
 * stacks have passed through or, `everywhere`, of all. */
uint64_t syscall_sites_next(struct syscall_sites *sites, struct target *target, int32_t pid,
                            bool everywhere);
/* The first site above `address` that any thread has used since `since_ns`, or 0. */
uint64_t syscall_sites_next_used(struct syscall_sites *sites, struct target *target, int32_t pid,
                                 uint64_t address, int64_t since_ns);
void syscall_sites_mark_used(struct syscall_sites *sites, struct target *target, int32_t pid,
                             uint64_t address, int64_t time_ns);

/* Each architecture implements the rest. */

enum { SYSCALL_UNKNOWN = -1 };

/* Finds the first site at or after `*address` and before `end`, and its call's number. */
bool syscall_site_find(const struct module *module, uint64_t *address, uint64_t end, long *number);
/* Whether these are the registers of a thread that has just come back from a system call. */
bool syscall_site_just_returned(struct target *target, int32_t pid,
                                const struct registers *registers);
