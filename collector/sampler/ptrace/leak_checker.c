#include "sampler/ptrace/leak_checker.h"

#include <string.h>

#include "proc/proc.h"

/* The runtime may be linked in and stripped, but it maps these fixed addresses: AddressSanitizer's
 * shadow in 64-bit and 32-bit programs, and the heaps of LeakSanitizer's versions. */
bool leak_checker_is_in(pid_t pid)
{
    static const char *const starts[] = {"7fff7000-", "1ffff000-", "500000000000-",
                                         "600000000000-"};
    char *maps = proc_read(pid, "maps");
    bool found = false;
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));)
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            found |= strncmp(line, starts[i], strlen(starts[i])) == 0;
    free(maps);
    return found;
}

/* Unlike a forked child, it sends no signal when it ends. */
bool leak_checker_is_helper(pid_t child, pid_t parent)
{
    enum { STAT_EXIT_SIGNAL = 38 };
    char *stat = proc_read(child, "stat");
    bool silent = stat && *proc_stat_field(stat, STAT_EXIT_SIGNAL) == '0';
    free(stat);
    return silent && leak_checker_is_in(parent);
}
