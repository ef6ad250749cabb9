/* The processes that the user could attach to, and how busy each is. A zeroed list is ready. */
#pragma once

#include "base/id_map.h"
#include "views/table.h"

struct process_list {
    struct id_map ticks; /* by pid: its CPU time when last read, wrapped to 31 bits */
    int64_t read_ns;
};

/* Fills an empty table, busiest first. A row's id is its pid. */
void process_list_read(struct process_list *list, struct table *table);
void process_list_free(struct process_list *list);

struct process_stat {
    char name[64];
    bool attachable; /* not a zombie, nor one of the kernel's threads */
    uint64_t cpu_ticks, start_ticks, threads;
};

/* Parses the text of /proc/PID/stat. */
bool process_stat_parse(const char *text, struct process_stat *stat);
