#include "sampler/process_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/id_map.h"

/* Fields of a `stat` file, numbered as in proc(5). */
enum { FIELD_STATE = 3, FIELD_PARENT = 4, FIELD_FLAGS = 9, FIELD_CPU = 39 };
enum { FLAG_EXITING = 0x4 };

bool thread_facts_parse(const char *text, struct thread_facts *facts)
{
    /* The name may hold anything, parentheses too. */
    const char *name = strchr(text, '(');
    const char *field = strrchr(text, ')');
    if (!name || !field || field < name)
        return false;
    *facts = (struct thread_facts){0};
    memcpy(facts->name, name + 1, MIN((size_t)(field - name - 1), sizeof facts->name - 1));
    for (int number = FIELD_STATE; number <= FIELD_CPU; number++) {
        field = strchr(field, ' ');
        if (!field)
            return false;
        field++;
        if (number == FIELD_STATE)
            facts->state = *field;
        else if (number == FIELD_PARENT)
            facts->parent = (pid_t)strtol(field, NULL, 10);
        else if (number == FIELD_FLAGS)
            facts->ending = strtoul(field, NULL, 10) & FLAG_EXITING;
        else if (number == FIELD_CPU)
            facts->cpu = (unsigned)strtoul(field, NULL, 10);
    }
    facts->ending |= facts->state == 'Z' || facts->state == 'X';
    return true;
}

static bool read_beginning(const char *path, char *text, size_t capacity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, capacity - 1);
    close(fd);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

bool thread_facts_read(struct thread_id thread, struct thread_facts *facts)
{
    char path[64], text[1280];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", thread.pid, thread.tid);
    return read_beginning(path, text, sizeof text) && thread_facts_parse(text, facts);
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

/* The first number on a line of the `status` file, or -1. */
static long status_number(pid_t tid, const char *line_start)
{
    char path[32], text[1024];
    snprintf(path, sizeof path, "/proc/%d/status", tid);
    const char *line = read_beginning(path, text, sizeof text) ? strstr(text, line_start) : NULL;
    return line ? strtol(line + strlen(line_start), NULL, 10) : -1;
}

pid_t process_tree_owner(pid_t tid)
{
    long pid = status_number(tid, "\nTgid:");
    return pid > 0 ? (pid_t)pid : 0;
}

bool process_tree_explain_refusal(pid_t pid, int cause, struct error *error)
{
    long uid = status_number(pid, "\nUid:");
    if (uid < 0)
        return error_set(error, "cannot attach to %d: there is no such process; `ps` lists them",
                         pid);
    if (cause == ESRCH)
        return error_set(error, "cannot attach to %d: it has ended", pid);
    if (cause != EACCES && cause != EPERM) {
        error_system(error, cause, "cannot attach to %d", pid);
        return cause == EMFILE && error_append(error, "; raise `ulimit -n`");
    }
    if ((uid_t)uid == getuid())
        return error_set(error,
                         "cannot attach to %d: it has changed its user, group or privileges, so "
                         "only root may look into it; run with sudo",
                         pid);
    struct passwd entry, *user = NULL;
    char storage[1024];
    getpwuid_r((uid_t)uid, &entry, storage, sizeof storage, &user);
    if (user)
        error_set(error, "cannot attach to %d: it belongs to user %s", pid, user->pw_name);
    else
        error_set(error, "cannot attach to %d: it belongs to user %ld", pid, uid);
    return error_append(error, "; run as that user, or with sudo");
}
