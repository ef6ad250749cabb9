#include "sampler/target/binary.h"

#include <stdio.h>
#include <sys/resource.h>

#include "base/clock.h"

struct binary_set *binary_set_create(struct stream_writer *writer)
{
    struct binary_set *set = memory_zeroed(1, sizeof *set);
    set->writer = writer;
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    set->open_limit = (unsigned)MAX(2, MIN(descriptors.rlim_cur / 16, BINARY_MAX_OPEN));
    return set;
}

static void destroy_binary(struct binary *binary)
{
    binary_source_close(&binary->source);
    module_forget(&binary->module);
    free(binary);
}

void binary_set_destroy(struct binary_set *set)
{
    if (!set)
        return;
    array_each (binary, &set->binaries)
        destroy_binary(*binary);
    array_free(&set->binaries);
    page_cache_free(&set->pages);
    free(set);
}

static int64_t time_ns(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

/* Whether a source still has the bytes that the binary was parsed from. */
static bool has_same_contents(struct binary *binary, const struct binary_source *source)
{
    struct stat now = {0}, *then = &binary->status;
    bool comparable = source->fd >= 0 && then->st_size && fstat(source->fd, &now) == 0;
    if (comparable && now.st_size != then->st_size)
        return false;
    if (comparable && time_ns(now.st_ctim) == time_ns(then->st_ctim))
        return true;
    const struct elf_file *elf = &binary->elf;
    if (!elf->build_id_bytes)
        return !comparable || time_ns(now.st_mtim) == time_ns(then->st_mtim);
    uint8_t build_id[ELF_MAX_BUILD_ID_BYTES];
    return binary_source_read(source, elf->build_id_offset, build_id, elf->build_id_bytes) ==
               elf->build_id_bytes &&
           memcmp(build_id, elf->build_id, elf->build_id_bytes) == 0;
}

static void make_room_to_open(struct binary_set *set)
{
    struct binary *oldest = NULL;
    unsigned open_count = 0;
    array_each (binary, &set->binaries) {
        if ((*binary)->source.fd < 0)
            continue;
        open_count++;
        if (!oldest || (*binary)->last_use < oldest->last_use)
            oldest = *binary;
    }
    if (oldest && open_count >= set->open_limit)
        binary_source_close(&oldest->source);
}

static size_t read_checked(struct binary *binary, uint64_t offset, void *page)
{
    size_t length = binary_source_read(&binary->source, offset, page, PAGE_CACHE_PAGE_BYTES);
    if (length && has_same_contents(binary, &binary->source))
        return length;
    binary_source_close(&binary->source);
    return 0;
}

static size_t load_page(void *context, uint64_t offset, void *page)
{
    struct binary *binary = context;
    if (binary->unreadable ||
        (binary->status.st_size && offset >= (uint64_t)binary->status.st_size))
        return 0;
    binary->last_use = ++binary->set->use_count;
    size_t length = read_checked(binary, offset, page);
    if (!length) {
        make_room_to_open(binary->set);
        if (binary_source_open(&binary->source, binary->user))
            length = read_checked(binary, offset, page);
    }
    if (!length)
        binary->unreadable = binary->set->any_unreadable = true;
    return length;
}

static size_t read_module(void *context, uint64_t address, void *out, size_t length)
{
    struct binary *binary = context;
    uint64_t offset, left;
    if (!elf_file_locate(&binary->elf, address, &offset, &left))
        return 0;
    struct page_cache_source source = {binary->pages_serial, load_page, binary};
    return page_cache_read(&binary->set->pages, source, offset, out, MIN(length, left));
}

static size_t load_unchecked_page(void *context, uint64_t offset, void *page)
{
    return binary_source_read(context, offset, page, PAGE_CACHE_PAGE_BYTES);
}

static size_t read_for_parsing(void *context, uint64_t offset, void *out, size_t length)
{
    struct binary *binary = context;
    struct page_cache_source source = {binary->pages_serial, load_unchecked_page, &binary->source};
    return page_cache_read(&binary->set->pages, source, offset, out, length);
}

/* Registers the object, and shows the file to the visitor the first time that it is open. */
static void announce(struct binary *binary, const char *path)
{
    char build_id[2 * ELF_MAX_BUILD_ID_BYTES + 1] = "";
    for (size_t i = 0; i < binary->elf.build_id_bytes; i++)
        snprintf(build_id + 2 * i, 3, "%02x", binary->elf.build_id[i]);
    struct object_record object = {OBJECT_ELF, path, build_id, binary->status.st_size,
                                   time_ns(binary->status.st_mtim)};
    struct binary_set *set = binary->set;
    binary->object = stream_writer_object(set->writer, &object);
    binary->visited = binary->source.fd >= 0;
    if (binary->visited && set->visit)
        set->visit(set->visit_context, &object, binary->source.fd);
}

static void forget_oldest_unused(struct binary_set *set)
{
    struct binary **oldest = NULL;
    unsigned unused_count = 0;
    array_each (binary, &set->binaries) {
        if ((*binary)->references)
            continue;
        unused_count++;
        if (!oldest || (*binary)->last_use < (*oldest)->last_use)
            oldest = binary;
    }
    if (oldest && unused_count >= BINARY_MAX_UNUSED) {
        destroy_binary(*oldest);
        *oldest = set->binaries.items[--set->binaries.count];
    }
}

/* Takes the source. */
static struct binary *add_binary(struct binary_set *set, const struct binary_source *source,
                                 const struct target_mapping *mapping)
{
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    binary->set = set;
    binary->source = *source;
    binary->identity = *mapping;
    binary->identity.path = NULL;
    binary->pages_serial = ++set->last_serial;
    if ((source->fd >= 0 && fstat(source->fd, &binary->status) != 0) ||
        !elf_file_parse((struct elf_source){read_for_parsing, binary}, &binary->elf)) {
        destroy_binary(binary);
        return NULL;
    }
    if (source->fd < 0) /* it is not among what is loaded */
        binary->elf.layout.debug_frame = (struct module_range){0};
    binary->module = (struct module){read_module, binary, binary->pages_serial, binary->elf.layout};
    forget_oldest_unused(set);
    array_push(&set->binaries, binary);
    announce(binary, mapping->path);
    return binary;
}

static bool is_same_binary(struct binary *binary, const struct binary_source *source,
                           const struct target_mapping *mapping)
{
    const struct target_mapping *known = &binary->identity;
    if (known->inode != mapping->inode || known->device_major != mapping->device_major ||
        known->device_minor != mapping->device_minor)
        return false;
    bool generations_known = known->inode_generation && mapping->inode_generation;
    if (generations_known && known->inode_generation != mapping->inode_generation)
        return false;
    /* An inode's number is not given to another file while something has it mapped. */
    if (!binary_source_is_open(source))
        return generations_known || binary->references;
    /* One that was read from memory is worth reading again from its file. */
    return (binary->visited || source->fd < 0) && has_same_contents(binary, source);
}

struct binary *binary_acquire(struct binary_set *set, struct binary_user user, bool *readable)
{
    struct binary_source source;
    make_room_to_open(set);
    *readable = binary_source_open(&source, user);
    struct binary *found = NULL;
    array_each (binary, &set->binaries)
        if (is_same_binary(*binary, &source, user.mapping) &&
            (!found || (*binary)->pages_serial > found->pages_serial))
            found = *binary;
    if (!found && *readable)
        found = add_binary(set, &source, user.mapping);
    else if (found && found->source.fd < 0)
        found->source = source;
    else
        binary_source_close(&source);
    if (found) {
        found->references++;
        found->last_use = ++set->use_count;
    }
    return found;
}

void binary_release(struct binary *binary)
{
    /* An open file would keep its disk space in use and its file system mounted. */
    if (binary && --binary->references == 0)
        binary_source_close(&binary->source);
}

void binary_set_start_afresh(struct binary_set *set)
{
    array_each (binary, &set->binaries) {
        if (!(*binary)->unreadable)
            continue;
        module_forget(&(*binary)->module);
        (*binary)->module.serial = ++set->last_serial;
        (*binary)->unreadable = false;
    }
    set->any_unreadable = false;
}
