#include "target/catalogue.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "proc/proc.h"

enum { MAX_UNREADABLE_NOTES = 3, NAMELESS_SAMPLES_TO_NOTE = 20, MAX_KALLSYMS_BYTES = 256 << 20 };
enum { COMPARED_CODE_BYTES = 256 };
/* Runtimes seldom reuse an address sooner, and a step that no longer fits finds no caller. */
#define GENERATED_CODE_LIFE_NS (2 * NS_PER_SECOND)

struct kernel_names {
    struct name_table table;
};

static size_t read_generated(void *context, uint64_t address, void *out, size_t length)
{
    const struct catalogue *catalogue = context;
    return proc_read_memory(catalogue->generated_id, address, out, length);
}

void catalogue_init(struct catalogue *catalogue, struct stream_writer *writer)
{
    *catalogue = (struct catalogue){
        .writer = writer,
        .images = image_set_create(writer),
        .generated = {read_generated, catalogue},
        .jit_object = NO_ID,
        .anonymous_object = NO_ID,
        .kernel_object = NO_ID,
    };
}

void catalogue_free(struct catalogue *catalogue)
{
    image_set_destroy(catalogue->images);
    vdso_destroy(catalogue->vdsos[0]);
    vdso_destroy(catalogue->vdsos[1]);
    kernel_names_destroy(catalogue->kernel_names);
}

static uint32_t add_object(struct catalogue *catalogue, enum object_kind kind, const char *path)
{
    return stream_writer_object(catalogue->writer, &(struct object_record){kind, path});
}

/* An object enters the stream only when something is sampled in it. */
static uint32_t lazy_object(struct catalogue *catalogue, uint32_t *object, enum object_kind kind,
                            const char *path)
{
    if (*object == NO_ID)
        *object = add_object(catalogue, kind, path);
    return *object;
}

static void identify_vdso(struct catalogue *catalogue, int32_t pid, struct mapping *mapping)
{
    struct vdso **vdso = &catalogue->vdsos[vdso_is_narrow(&mapping->told)];
    if (!*vdso)
        *vdso = vdso_create(pid, &mapping->told, ++catalogue->images->last_serial);
    mapping->kind = MAPPING_VDSO;
    mapping->object = add_object(catalogue, OBJECT_NAMED, "[vdso]");
    mapping->region.bias = mapping->told.start - (*vdso ? (*vdso)->elf.segments[0].address : 0);
    mapping->region.module = *vdso ? &(*vdso)->module : NULL;
}

/* Shared and huge anonymous memory goes by the name of a file. */
static bool is_memory(const char *path)
{
    static const char *const prefixes[] = {"/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static void identify_unreadable(struct catalogue *catalogue, struct mapping *mapping)
{
    mapping->kind = MAPPING_UNREADABLE;
    mapping->object = add_object(catalogue, OBJECT_ELF_OFFSETS, mapping->told.path);
    mapping->region.bias = mapping->told.start - mapping->told.file_offset;
    if (catalogue->unreadable_notes++ >= MAX_UNREADABLE_NOTES)
        return;
    char *note = memory_format("stacks are truncated in %s, which was deleted, replaced or not "
                               "readable while recording; keep it in place and readable",
                               mapping->told.path);
    stream_writer_note(catalogue->writer, note);
    free(note);
}

/* False if the file is merely a place for generated code. */
static bool identify_file(struct catalogue *catalogue, const struct process *process,
                          struct mapping *mapping)
{
    const struct target_mapping *told = &mapping->told;
    bool readable;
    struct image *image =
        image_acquire(catalogue->images,
                      (struct image_user){process->pid, process->ancestor_pid, told}, &readable);
    uint64_t address;
    if (image &&
        loaded_elf_mapped_address(&image->elf, told->file_offset, told->length, &address)) {
        mapping->kind = MAPPING_IMAGE;
        mapping->image = image;
        image_learn_name(image, process->pid, told->path);
        mapping->object = image->object;
        mapping->region.bias = told->start - address;
        mapping->region.module = &image->module;
        return true;
    }
    image_release(image);
    if (readable || is_memory(told->path))
        return false;
    identify_unreadable(catalogue, mapping);
    return true;
}

/* The offset in the file of what `mapping` holds, if that is a copy of the image's code. */
static bool find_moved_code(const struct image *image, int32_t pid, const struct mapping *mapping,
                            uint64_t *file_offset)
{
    const struct target_mapping *origin = &mapping->origin;
    uint64_t address;
    if (!loaded_elf_mapped_address(&image->elf, origin->file_offset, origin->length, &address))
        return false;
    uint64_t bias = origin->start - address, start = mapping->told.start - bias;
    for (unsigned i = 0; i < image->elf.segment_count; i++) {
        const struct elf_segment *segment = &image->elf.segments[i];
        uint64_t from = MAX(start, segment->address);
        uint64_t to = MIN(start + mapping->told.length, segment->address + segment->size);
        if (!segment->executable || from >= to)
            continue;
        *file_offset = segment->offset + start - segment->address;
        char mapped[COMPARED_CODE_BYTES], stored[COMPARED_CODE_BYTES];
        size_t length = proc_read_memory(pid, bias + from, mapped, MIN(to - from, sizeof mapped));
        /* Of a process that has ended, only the place can be checked. */
        if (!length)
            return mapping->told.length - (to - from) < 2 * (uint64_t)MEMORY_PAGE_BYTES;
        return image->module.read(image->module.context, from, stored, length) == length &&
               memcmp(mapped, stored, length) == 0;
    }
    return false;
}

static void trace_moved_code(struct catalogue *catalogue, const struct process *process,
                             struct mapping *mapping)
{
    struct image_user user = {process->pid, process->ancestor_pid, &mapping->origin};
    bool readable;
    struct image *image = image_acquire(catalogue->images, user, &readable);
    uint64_t file_offset;
    if (!image)
        return;
    image->user = user;
    if (find_moved_code(image, process->pid, mapping, &file_offset))
        mapping_adopt_origin(mapping, file_offset);
    image_release(image);
}

void catalogue_identify(struct catalogue *catalogue, const struct process *process,
                        struct mapping *mapping)
{
    if (mapping->origin.path)
        trace_moved_code(catalogue, process, mapping);
    if (strcmp(mapping->told.path, "[vdso]") == 0) {
        identify_vdso(catalogue, process->pid, mapping);
    } else if (!mapping->told.inode || !identify_file(catalogue, process, mapping)) {
        mapping->kind = MAPPING_GENERATED;
        mapping->region.module = &catalogue->generated;
    }
}

void catalogue_begin_walk(struct catalogue *catalogue, struct process *process, int32_t id,
                          bool narrow)
{
    if (process->jit_map && clock_read_ns(CLOCK_MONOTONIC_COARSE) >= process->serial_expiry_ns) {
        process->passing_serial = ++catalogue->images->last_serial;
        process->serial_expiry_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE) + GENERATED_CODE_LIFE_NS;
    }
    catalogue->generated_id = id;
    catalogue->generated.layout.narrow = narrow;
    catalogue->generated.passing_serial = process->jit_map ? process->passing_serial : 0;
}

static void refresh_generated_names(struct catalogue *catalogue, struct process *process)
{
    if (!process->jit_map) {
        process->jit_map = jit_map_create();
        jit_map_inherit(process->jit_map, process->pid,
                        process->forked ? process->ancestor_pid : 0);
    }
    jit_map_refresh(process->jit_map, process->pid, process->ancestor_pid);
    if (process->jit_map->fd >= 0 || process->jit_map->names.entries.count ||
        process->generator_found || ++process->nameless_samples < NAMELESS_SAMPLES_TO_NOTE ||
        catalogue->nameless_noted)
        return;
    catalogue->nameless_noted = true;
    stream_writer_note(catalogue->writer,
                       "generated code has no names, since no /tmp/perf-PID.map existed as it ran; "
                       "node writes one with --perf-basic-prof");
}

static struct frame_record anonymous_frame(struct catalogue *catalogue)
{
    return (struct frame_record){
        lazy_object(catalogue, &catalogue->anonymous_object, OBJECT_NAMED, "[anon]")};
}

static struct frame_record generated_frame(struct catalogue *catalogue,
                                           const struct process *process, uint64_t address)
{
    struct frame_record record = {0};
    record.name = name_table_find(&process->jit_map->names, address, &record.address);
    if (!record.name)
        return anonymous_frame(catalogue);
    record.object = lazy_object(catalogue, &catalogue->jit_object, OBJECT_NAMED, "[jit]");
    return record;
}

void catalogue_user_frames(struct catalogue *catalogue, struct process *process,
                           const struct unwind_frame *frames, uint32_t depth,
                           struct frame_record *records)
{
    bool refreshed = false;
    for (uint32_t i = 0; i < depth; i++) {
        const struct mapping *mapping = (const struct mapping *)frames[i].region;
        struct frame_record *record = &records[i];
        if (!mapping) {
            *record = anonymous_frame(catalogue);
        } else if (mapping->kind == MAPPING_GENERATED) {
            if (!refreshed)
                refresh_generated_names(catalogue, process);
            refreshed = true;
            *record = generated_frame(catalogue, process, frames[i].address);
        } else {
            *record =
                (struct frame_record){mapping->object, frames[i].address - mapping->region.bias};
            if (mapping->kind == MAPPING_VDSO && mapping->region.module) {
                const struct vdso *vdso = mapping->region.module->context;
                record->name = name_table_find(&vdso->names, record->address, &record->address);
            }
        }
    }
}

struct kernel_names *kernel_names_read(void)
{
    struct kernel_names *names = memory_zeroed(1, sizeof *names);
    struct buffer text = {0};
    if (file_read(AT_FDCWD, "/proc/kallsyms", MAX_KALLSYMS_BYTES, &text))
        name_table_add_kallsyms(&names->table, text.items, text.count);
    buffer_free(&text);
    return names;
}

void kernel_names_destroy(struct kernel_names *names)
{
    if (names)
        name_table_free(&names->table);
    free(names);
}

struct frame_record catalogue_kernel_frame(struct catalogue *catalogue, uint64_t address)
{
    if (!catalogue->kernel_names)
        catalogue->kernel_names = kernel_names_read();
    const struct name_table *table = &catalogue->kernel_names->table;
    if (catalogue->kernel_object == NO_ID && !table->entries.count)
        stream_writer_note(catalogue->writer,
                           "kernel functions have no names, since /proc/kallsyms hides their "
                           "addresses; record with sudo, with kernel.kptr_restrict below 2");
    struct frame_record record = {
        lazy_object(catalogue, &catalogue->kernel_object, OBJECT_KERNEL, "[kernel]")};
    /* Experiments get passed around and must not show where the kernel is, so the name's place in
     * the table stands in for the address. */
    uint64_t start;
    record.name = name_table_find(table, address, &start);
    if (record.name)
        record.address = (uint64_t)(record.name - table->text.items) + 1;
    return record;
}
