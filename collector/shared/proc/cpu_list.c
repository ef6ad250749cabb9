#include "proc/cpu_list.h"

#include "base/file.h"

void cpu_list_read(int folder_fd, const char *path, struct cpu_list *cpus)
{
    struct buffer text = {0};
    file_read(folder_fd, path, 1 << 16, &text);
    for (char *next = buffer_text(&text); *next >= '0' && *next <= '9'; next += *next == ',') {
        unsigned long cpu = strtoul(next, &next, 10);
        unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : cpu;
        for (; cpu <= last && cpu < MAX_CPUS; cpu++)
            array_push(cpus, (unsigned)cpu);
    }
    buffer_free(&text);
}
