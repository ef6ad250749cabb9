/* The lists of CPUs in /sys, which read like `0-3,8,10-11`. */
#pragma once

#include "base/array.h"

struct cpu_list {
    ARRAY_OF(unsigned);
};

/* Adds those in the file; none if it cannot be read. */
void cpu_list_read(int folder_fd, const char *path, struct cpu_list *cpus);
