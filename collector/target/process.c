#include "target/process.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/search.h"
#include "proc/proc.h"
#include "target/maps_text.h"
#include "target/runtimes/runtime.h"

static size_t length_without_deleted(const char *path)
{
    static const char suffix[] = " (deleted)";
    size_t length = strlen(path), suffix_length = sizeof suffix - 1;
    bool deleted = length > suffix_length && strcmp(path + length - suffix_length, suffix) == 0;
    return deleted ? length - suffix_length : length;
}

static struct mapping make_mapping(const struct target_mapping *told)
{
    struct mapping mapping = {{told->start, told->length}, .told = *told};
    const char *path = told->path ? told->path : "";
    mapping.told.path = memory_substring(path, length_without_deleted(path));
    return mapping;
}

static struct mapping copy_mapping(const struct mapping *original)
{
    struct mapping mapping = *original;
    mapping.told.path = memory_string(original->told.path);
    if (mapping.image)
        mapping.image->references++;
    return mapping;
}

void mapping_forget(struct mapping *mapping)
{
    image_release(mapping->image);
    *mapping = (struct mapping){{mapping->told.start, mapping->told.length}, .told = mapping->told};
}

static void free_mapping(struct mapping *mapping)
{
    image_release(mapping->image);
    free((char *)mapping->told.path);
}

static void free_mappings(struct mappings *mappings)
{
    array_each (mapping, mappings)
        free_mapping(mapping);
    array_free(mappings);
}

struct process *process_create(int32_t pid)
{
    struct process *process = memory_zeroed(1, sizeof *process);
    process->pid = pid;
    return process;
}

struct process *process_fork(const struct process *parent, int32_t pid)
{
    struct process *child = process_create(pid);
    child->ancestor_pid = parent->pid;
    for (size_t i = 0; i < parent->mappings.count; i++)
        array_push(&child->mappings, copy_mapping(&parent->mappings.items[i]));
    return child;
}

void process_destroy(struct process *process)
{
    if (process)
        process_exec(process);
    free(process);
}

void process_exec(struct process *process)
{
    free_mappings(&process->mappings);
    jit_map_destroy(process->jit_map);
    if (process->runtime)
        process->runtime->type->destroy(process->runtime);
    *process = (struct process){process->pid, process->ancestor_pid};
}

static uint64_t end_of(const struct mapping *mapping)
{
    return mapping->region.start + mapping->region.length;
}

/* The position of the first mapping that ends above the address. */
static size_t position_of(const struct mappings *mappings, uint64_t address)
{
    return search_first(i, mappings->count, end_of(&mappings->items[i]) > address);
}

struct mapping *process_find_next(const struct process *process, uint64_t address)
{
    size_t position = position_of(&process->mappings, address);
    return position < process->mappings.count ? &process->mappings.items[position] : NULL;
}

struct mapping *process_find(const struct process *process, uint64_t address)
{
    struct mapping *mapping = process_find_next(process, address);
    return mapping && mapping->region.start <= address ? mapping : NULL;
}

static struct mapping part_of(const struct mapping *whole, uint64_t start, uint64_t end)
{
    struct mapping part = copy_mapping(whole);
    part.told.file_offset += start - whole->told.start;
    part.told.start = part.region.start = start;
    part.told.length = part.region.length = end - start;
    return part;
}

void process_map(struct process *process, const struct target_mapping *mapping)
{
    struct mappings *mappings = &process->mappings;
    uint64_t start = mapping->start, end = start + mapping->length;
    /* Nothing tells of unmapping, so a process that keeps moving its code leaves dead ones here. */
    if (mappings->count >= PROCESS_MAX_MAPPINGS)
        process_read_maps(process);
    if (end <= start || mappings->count >= PROCESS_MAX_MAPPINGS)
        return;
    size_t first = position_of(mappings, start), last = first;
    while (last < mappings->count && mappings->items[last].region.start < end)
        last++;

    struct mapping fresh[3];
    size_t count = 0;
    if (first < last && mappings->items[first].region.start < start)
        fresh[count++] =
            part_of(&mappings->items[first], mappings->items[first].region.start, start);
    fresh[count++] = make_mapping(mapping);
    if (first < last && end_of(&mappings->items[last - 1]) > end)
        fresh[count++] =
            part_of(&mappings->items[last - 1], end, end_of(&mappings->items[last - 1]));
    for (size_t i = first; i < last; i++)
        free_mapping(&mappings->items[i]);

    array_reserve(mappings, mappings->count + count);
    memmove(mappings->items + first + count, mappings->items + last,
            (mappings->count - last) * sizeof *fresh);
    memcpy(mappings->items + first, fresh, count * sizeof *fresh);
    mappings->count += count - (last - first);
}

static bool is_unchanged(const struct target_mapping *old, const struct target_mapping *now)
{
    return old->start == now->start && old->length == now->length &&
           old->file_offset == now->file_offset && old->inode == now->inode &&
           old->device_major == now->device_major && old->device_minor == now->device_minor;
}

bool process_read_maps(struct process *process)
{
    int32_t id = proc_living_thread(process->pid);
    errno = ESRCH;
    char *text = id ? proc_read(id, "maps") : NULL, *rest = text;
    if (!text)
        return false;
    struct mappings fresh = {0};
    struct target_mapping told;
    bool executable;
    while (fresh.count < PROCESS_MAX_MAPPINGS && maps_text_next(&rest, &told, &executable)) {
        /* The file is not read in one go, and may repeat itself if the process changes. */
        if (!executable || (fresh.count && told.start < end_of(array_last(&fresh))))
            continue;
        const struct mapping *old = process_find(process, told.start);
        bool keep = old && old->kind != MAPPING_UNREADABLE && is_unchanged(&old->told, &told);
        array_push(&fresh, keep ? copy_mapping(old) : make_mapping(&told));
    }
    free(text);
    if (!fresh.count) {
        errno = ESRCH;
        return false;
    }
    free_mappings(&process->mappings);
    process->mappings = fresh;
    return true;
}

bool mapping_is_current(const struct mapping *mapping, int32_t id)
{
    if (mapping->kind != MAPPING_IMAGE)
        return true;
    const struct loaded_elf *elf = &mapping->image->elf;
    if (elf->build_id_bytes) {
        uint8_t build_id[ELF_MAX_BUILD_ID_BYTES];
        return proc_read_memory(id, mapping->region.bias + elf->build_id_address, build_id,
                                elf->build_id_bytes) == elf->build_id_bytes &&
               memcmp(build_id, elf->build_id, elf->build_id_bytes) == 0;
    }
    char link[96], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, id,
             mapping->region.start, end_of(mapping));
    ssize_t length = readlink(link, path, sizeof path - 1);
    if (length < 0)
        return errno != ENOENT;
    path[length] = '\0';
    path[length_without_deleted(path)] = '\0';
    return strcmp(path, mapping->told.path) == 0;
}
