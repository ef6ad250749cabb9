#include "profile/processes.h"

#include <string.h>

#include "base/file.h"

/* The kernel cuts a thread's name to this length. */
enum { THREAD_NAME_BYTES = 15 };

static uint32_t add(struct profile *profile, uint32_t stream, int32_t pid)
{
    uint32_t id = (uint32_t)profile->processes.count;
    array_push(&profile->processes,
               (struct profile_process){.pid = pid, .stream = stream, .thread = NO_ID, .name = ""});
    id_map_put(&profile->loader->latest_processes, id_map_key(stream, (uint32_t)pid), id);
    return id;
}

uint32_t processes_latest(struct profile *profile, uint32_t stream, int32_t pid)
{
    uint32_t id = id_map_get(&profile->loader->latest_processes, id_map_key(stream, (uint32_t)pid));
    return id == NO_ID ? add(profile, stream, pid) : id;
}

void processes_add_record(struct profile *profile, uint32_t stream,
                          const struct process_record *record)
{
    uint32_t id = processes_latest(profile, stream, record->pid);
    struct profile_process *process = &profile->processes.items[id];
    if (record->flags & PROCESS_DESCRIBED) {
        if (process->readings.count && process->start_ns != record->start_ns) {
            id = add(profile, stream, record->pid);
            process = &profile->processes.items[id];
        }
        process->start_ns = record->start_ns;
        process->parent_pid = record->parent;
        process->command =
            *record->command ? catalog_text(&profile->loader->catalog, record->command) : NULL;
    } else if (!process->readings.count) {
        process->start_ns = record->time_ns;
    }
    struct profile_reading reading = {record->time_ns, .flags = record->flags};
    memcpy(reading.figures, record->figures, sizeof reading.figures);
    if (process->readings.count)
        reading.time_ns = MAX(reading.time_ns, array_last(&process->readings)->time_ns);
    array_push(&process->readings, reading);
}

/* The main thread's name, completed from the command line where the kernel cut it. */
static const char *name_of(struct profile *profile, const struct profile_process *process)
{
    const char *name = process->thread == NO_ID ? "" : profile->threads.items[process->thread].name;
    if (!process->command || (*name && strlen(name) != THREAD_NAME_BYTES))
        return name;
    char *path = memory_substring(process->command, strcspn(process->command, " "));
    if (strncmp(file_base_name(path), name, strlen(name)) == 0)
        name = catalog_text(&profile->loader->catalog, file_base_name(path));
    free(path);
    return name;
}

void processes_settle(struct profile *profile)
{
    const char *first = NULL;
    profile->has_programs = false;
    array_each (process, &profile->processes) {
        process->name = name_of(profile, process);
        if (!process->readings.count || !*process->name)
            continue;
        first = first ? first : process->name;
        profile->has_programs |= strcmp(first, process->name) != 0;
    }
}

void processes_free(struct profile *profile)
{
    array_each (process, &profile->processes)
        array_free(&process->readings);
    array_free(&profile->processes);
    id_map_free(&profile->loader->latest_processes);
}
