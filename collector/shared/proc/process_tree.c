#include "proc/process_tree.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/id_map.h"
#include "proc/proc.h"

/* Fields of a `stat` file, numbered as in proc(5). */
enum { FIELD_STATE = 3, FIELD_PARENT = 4, FIELD_FLAGS = 9, FIELD_CPU = 39 };
enum { FLAG_EXITING = 0x4, FLAG_FORKED_WITHOUT_EXEC = 0x40 };

bool thread_facts_parse(const char *text, struct thread_facts *facts)
{
    /* The name may hold anything, parentheses too. */
    const char *name = strchr(text, '(');
    const char *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name)
        return false;
    *facts = (struct thread_facts){0};
    memcpy(facts->name, name + 1, MIN((size_t)(name_end - name - 1), sizeof facts->name - 1));
    facts->state = *proc_stat_field(text, FIELD_STATE);
    facts->parent = (pid_t)strtol(proc_stat_field(text, FIELD_PARENT), NULL, 10);
    facts->cpu = (unsigned)strtoul(proc_stat_field(text, FIELD_CPU), NULL, 10);
    unsigned long flags = strtoul(proc_stat_field(text, FIELD_FLAGS), NULL, 10);
    facts->before_exec = flags & FLAG_FORKED_WITHOUT_EXEC;
    facts->ending = flags & FLAG_EXITING || facts->state == 'Z' || facts->state == 'X';
    return facts->state != '\0';
}

bool thread_facts_read(struct thread_id thread, struct thread_facts *facts)
{
    char text[1280];
    return proc_read_and_close(proc_open_thread(thread, "stat"), text, sizeof text) &&
           thread_facts_parse(text, facts);
}

static void list_numbers(const char *path, struct pid_list *numbers)
{
    numbers->count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);
        if (number > 0)
            array_push(numbers, number);
    }
    closedir(folder);
}

void process_tree_threads(pid_t pid, struct pid_list *tids)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    list_numbers(path, tids);
}

/* /proc/PID/task/TID/children is an option that many kernels lack, so every process is asked. */
void process_tree_add_descendants(struct pid_list *pids)
{
    struct pid_list all = {0}, parents = {0};
    struct id_map family = {0};
    array_each (pid, pids)
        id_map_put(&family, (uint64_t)*pid, 0);
    list_numbers("/proc", &all);
    pid_t self = getpid();
    array_each (pid, &all) {
        struct thread_facts facts;
        bool known = *pid != self && thread_facts_read((struct thread_id){*pid, *pid}, &facts);
        array_push(&parents, known ? facts.parent : 0);
    }
    for (size_t before = 0; before != pids->count;) {
        before = pids->count;
        for (size_t at = 0; at < parents.count; at++) {
            if (id_map_get(&family, (uint64_t)parents.items[at]) == NO_ID ||
                id_map_get(&family, (uint64_t)all.items[at]) != NO_ID)
                continue;
            id_map_put(&family, (uint64_t)all.items[at], 0);
            array_push(pids, all.items[at]);
        }
    }
    id_map_free(&family);
    array_free(&parents);
    array_free(&all);
}

pid_t process_tree_owner(pid_t tid)
{
    char *status = proc_read(tid, "status");
    pid_t pid = status ? (pid_t)strtol(proc_status_field(status, "Tgid"), NULL, 10) : 0;
    free(status);
    return pid;
}
