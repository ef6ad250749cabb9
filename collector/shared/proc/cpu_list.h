/* The lists of CPUs in /sys, which read like `0-3,8,10-11`. */
#pragma once

#include "base/array.h"

enum { MAX_CPUS = 8192 };

struct cpu_list {
    ARRAY_OF(unsigned);
};

/* Adds those in the file; none if it cannot be read. */
void cpu_list_read(int folder_fd, const char *path, struct cpu_list *cpus);
