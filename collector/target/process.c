#include "target/process.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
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
    bool in_place = told->inode && !path[length_without_deleted(path)];
    mapping.told.seen_wall_ns = in_place ? clock_wall_ns() : 0;
    return mapping;
}

/* Huge pages and shared memory go by the name of a deleted file. */
static void set_origin(struct mapping *mapping, const struct target_mapping *file)
{
    if (!file->inode || file->inode == mapping->told.inode || mapping->told.seen_wall_ns ||
        mapping->origin.path)
        return;
    mapping->origin = *file;
    mapping->origin.path = memory_substring(file->path, length_without_deleted(file->path));
}

void mapping_adopt_origin(struct mapping *mapping, uint64_t file_offset)
{
    free((char *)mapping->told.path);
    mapping->told = mapping->origin;
    mapping->told.start = mapping->region.start;
    mapping->told.length = mapping->region.length;
    mapping->told.file_offset = file_offset;
    mapping->origin = (struct target_mapping){0};
}

static struct mapping copy_mapping(const struct mapping *original)
{
    struct mapping mapping = *original;
    mapping.told.path = memory_string(original->told.path);
    if (original->origin.path)
        mapping.origin.path = memory_string(original->origin.path);
    if (mapping.image)
        mapping.image->references++;
    return mapping;
}

void mapping_forget(struct mapping *mapping)
{
    image_release(mapping->image);
    *mapping = (struct mapping){{mapping->told.start, mapping->told.length},
                                .told = mapping->told,
                                .origin = mapping->origin};
}

static void free_mapping(struct mapping *mapping)
{
    image_release(mapping->image);
    free((char *)mapping->told.path);
    free((char *)mapping->origin.path);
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
    child->forked = true;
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
    if (first < last) {
        const struct mapping *replaced = &mappings->items[first];
        set_origin(&fresh[count - 1], replaced->origin.path ? &replaced->origin : &replaced->told);
    }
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

/* `header` follows the first line of the latest file. When another line of that file comes, any
 * code between the two lies within the file's image. */
static void note_origins(struct mappings *code, struct target_mapping *header,
                         const struct target_mapping *line, bool executable)
{
    if (line->inode && line->inode == header->inode) {
        for (size_t i = code->count; i-- > 0 && code->items[i].told.start > header->start;)
            set_origin(&code->items[i], header);
    } else if (line->inode && !line->file_offset && !executable) {
        *header = *line;
        header->length = 1; /* so that it overlaps no other segment */
    }
}

bool process_read_maps(struct process *process)
{
    int32_t id = proc_living_thread(process->pid);
    errno = ESRCH;
    char *text = id ? proc_read(id, "maps") : NULL, *rest = text;
    if (!text)
        return false;
    struct mappings fresh = {0};
    struct target_mapping told, header = {0};
    bool executable;
    while (fresh.count < PROCESS_MAX_MAPPINGS && maps_text_next(&rest, &told, &executable)) {
        note_origins(&fresh, &header, &told, executable);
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
