#include "target/image.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "target/elf_copy.h"
#include "target/program_name.h"

struct image_set *image_set_create(struct stream_writer *writer)
{
    struct image_set *set = memory_zeroed(1, sizeof *set);
    set->writer = writer;
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    set->open_limit = (unsigned)MAX(2, MIN(descriptors.rlim_cur / 16, IMAGE_MAX_OPEN));
    return set;
}

static void destroy_image(struct image *image)
{
    image_source_close(&image->source);
    module_forget(&image->module);
    free(image);
}

void image_set_destroy(struct image_set *set)
{
    if (!set)
        return;
    array_each (image, &set->images)
        destroy_image(*image);
    array_free(&set->images);
    page_cache_free(&set->pages);
    free(set);
}

static int64_t time_ns(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

/* Whether a source still has the bytes that the binary was parsed from. */
static bool has_same_contents(struct image *image, const struct image_source *source)
{
    struct stat now = {0}, *then = &image->status;
    bool comparable = source->fd >= 0 && then->st_size && fstat(source->fd, &now) == 0;
    if (comparable && now.st_size != then->st_size)
        return false;
    if (comparable && time_ns(now.st_ctim) == time_ns(then->st_ctim))
        return true;
    const struct loaded_elf *elf = &image->elf;
    if (!elf->build_id_bytes)
        return !comparable || time_ns(now.st_mtim) == time_ns(then->st_mtim);
    uint8_t build_id[ELF_MAX_BUILD_ID_BYTES];
    return image_source_read(source, elf->build_id_offset, build_id, elf->build_id_bytes) ==
               elf->build_id_bytes &&
           memcmp(build_id, elf->build_id, elf->build_id_bytes) == 0;
}

static void make_room_to_open(struct image_set *set)
{
    struct image *oldest = NULL;
    unsigned open_count = 0;
    array_each (image, &set->images) {
        if ((*image)->source.fd < 0)
            continue;
        open_count++;
        if (!oldest || (*image)->last_use < oldest->last_use)
            oldest = *image;
    }
    if (oldest && open_count >= set->open_limit)
        image_source_close(&oldest->source);
}

static size_t read_checked(struct image *image, uint64_t offset, void *page)
{
    size_t length = image_source_read(&image->source, offset, page, PAGE_CACHE_PAGE_BYTES);
    if (length && has_same_contents(image, &image->source))
        return length;
    image_source_close(&image->source);
    return 0;
}

static size_t load_page(void *context, uint64_t offset, void *page)
{
    struct image *image = context;
    if (image->unreadable || (image->status.st_size && offset >= (uint64_t)image->status.st_size))
        return 0;
    image->last_use = ++image->set->use_count;
    size_t length = read_checked(image, offset, page);
    if (!length) {
        make_room_to_open(image->set);
        if (image_source_open(&image->source, image->user))
            length = read_checked(image, offset, page);
    }
    if (!length)
        image->unreadable = image->set->any_unreadable = true;
    return length;
}

static size_t read_module(void *context, uint64_t address, void *out, size_t length)
{
    struct image *image = context;
    uint64_t offset, left;
    if (!loaded_elf_locate(&image->elf, address, &offset, &left))
        return 0;
    struct page_cache_source source = {image->pages_serial, load_page, image};
    return page_cache_read(&image->set->pages, source, offset, out, MIN(length, left));
}

static size_t load_unchecked_page(void *context, uint64_t offset, void *page)
{
    return image_source_read(context, offset, page, PAGE_CACHE_PAGE_BYTES);
}

static size_t read_for_parsing(void *context, uint64_t offset, void *out, size_t length)
{
    struct image *image = context;
    struct page_cache_source source = {image->pages_serial, load_unchecked_page, &image->source};
    return page_cache_read(&image->set->pages, source, offset, out, length);
}

static struct object_record record_of(const struct image *image, const char *path,
                                      const struct elf_build_id *build_id)
{
    return (struct object_record){OBJECT_ELF, path, build_id->text, image->status.st_size,
                                  time_ns(image->status.st_mtim)};
}

static void visit_copy(struct image *image, const struct object_record *object)
{
    struct elf_source source = image_source_for_parsing(&image->source);
    const struct image_piece *first = &image->source.pieces[0];
    struct buffer copy = {0};
    uint64_t address;
    int fd = loaded_elf_mapped_address(&image->elf, first->offset, 1, &address) &&
                     elf_copy_make(&image->elf, source, first->address - address, &copy)
                 ? memfd_create("copy", MFD_CLOEXEC)
                 : -1;
    /* Who could read the original is not known. */
    if (fd >= 0 && fchmod(fd, 0600) == 0 && file_write_all(fd, copy.items, copy.count))
        image->set->visit(image->set->visit_context, object, fd);
    if (fd >= 0)
        close(fd);
    buffer_free(&copy);
}

/* Registers the object, and shows the file to the visitor. */
static void announce(struct image *image, const char *path)
{
    struct elf_build_id build_id = loaded_elf_build_id(&image->elf);
    struct object_record object = record_of(image, path, &build_id);
    struct image_set *set = image->set;
    image->object = stream_writer_object(set->writer, &object);
    image->visited = image->source.fd >= 0;
    if (set->visit && image->visited)
        set->visit(set->visit_context, &object, image->source.fd);
    else if (set->visit)
        visit_copy(image, &object);
}

void image_learn_name(struct image *image, int32_t pid, const char *path)
{
    char *name = program_name_find(pid, path, module_word_bytes(&image->module));
    if (!name)
        return;
    struct elf_build_id build_id = loaded_elf_build_id(&image->elf);
    struct object_record object = record_of(image, path, &build_id);
    object.name = strcmp(name, file_base_name(path)) == 0 ? NULL : name;
    image->object = stream_writer_object(image->set->writer, &object);
    free(name);
}

static void forget_oldest_unused(struct image_set *set)
{
    struct image **oldest = NULL;
    unsigned unused_count = 0;
    array_each (image, &set->images) {
        if ((*image)->references)
            continue;
        unused_count++;
        if (!oldest || (*image)->last_use < (*oldest)->last_use)
            oldest = image;
    }
    if (oldest && unused_count >= IMAGE_MAX_UNUSED) {
        destroy_image(*oldest);
        *oldest = set->images.items[--set->images.count];
    }
}

/* Takes the source. */
static struct image *add_image(struct image_set *set, const struct image_source *source,
                               const struct target_mapping *mapping)
{
    struct image *image = memory_zeroed(1, sizeof *image);
    image->set = set;
    image->source = *source;
    image->identity = *mapping;
    image->identity.path = NULL;
    image->pages_serial = ++set->last_serial;
    if ((source->fd >= 0 && fstat(source->fd, &image->status) != 0) ||
        !loaded_elf_parse((struct elf_source){read_for_parsing, image}, &image->elf)) {
        destroy_image(image);
        return NULL;
    }
    if (source->fd < 0) /* it is not among what is loaded */
        image->elf.layout.debug_frame = (struct module_range){0};
    image->module = (struct module){read_module, image, image->pages_serial, image->elf.layout};
    forget_oldest_unused(set);
    array_push(&set->images, image);
    announce(image, mapping->path);
    return image;
}

static bool is_same_image(struct image *image, const struct image_source *source,
                          const struct target_mapping *mapping)
{
    const struct target_mapping *known = &image->identity;
    if (known->inode != mapping->inode || known->device_major != mapping->device_major ||
        known->device_minor != mapping->device_minor)
        return false;
    bool generations_known = known->inode_generation && mapping->inode_generation;
    if (generations_known && known->inode_generation != mapping->inode_generation)
        return false;
    /* An inode's number is not given to another file while something has it mapped. */
    if (!image_source_is_open(source))
        return generations_known || image->references;
    /* One that was read from memory is worth reading again from its file. */
    return (image->visited || source->fd < 0) && has_same_contents(image, source);
}

struct image *image_acquire(struct image_set *set, struct image_user user, bool *readable)
{
    struct image_source source;
    make_room_to_open(set);
    *readable = image_source_open(&source, user);
    struct image *found = NULL;
    array_each (image, &set->images)
        if (is_same_image(*image, &source, user.mapping) &&
            (!found || (*image)->pages_serial > found->pages_serial))
            found = *image;
    if (!found && *readable)
        found = add_image(set, &source, user.mapping);
    else if (found && found->source.fd < 0)
        found->source = source;
    else
        image_source_close(&source);
    if (found) {
        found->references++;
        found->last_use = ++set->use_count;
    }
    return found;
}

void image_release(struct image *image)
{
    /* An open file would keep its disk space in use and its file system mounted. */
    if (image && --image->references == 0)
        image_source_close(&image->source);
}

void image_set_start_afresh(struct image_set *set)
{
    array_each (image, &set->images) {
        if (!(*image)->unreadable)
            continue;
        module_forget(&(*image)->module);
        (*image)->module.serial = ++set->last_serial;
        (*image)->unreadable = false;
    }
    set->any_unreadable = false;
}
