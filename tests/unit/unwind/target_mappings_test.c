#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "target/process.h"

enum { BASE = 0x400000, CODE_OFFSET = 0x1100, CODE_ADDRESS = 0x2100, FILE_BYTES = 0x4000 };
enum { GONE_PID = INT32_MAX };

/* Laid out as lld does: the code begins in the same page of the file in which the data ends. */
struct toy_elf {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    Elf64_Nhdr note;
    char note_name[4];
    uint8_t build_id[4];
};

static struct toy_elf toy_elf(uint8_t build)
{
    size_t note_offset = offsetof(struct toy_elf, note);
    return (struct toy_elf){
        {{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
         ET_DYN,
         architecture.elf_machine,
         .e_phoff = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 3},
        {{PT_LOAD, PF_R, 0, 0, .p_filesz = CODE_OFFSET},
         {PT_LOAD, PF_R | PF_X, CODE_OFFSET, CODE_ADDRESS, .p_filesz = FILE_BYTES - CODE_OFFSET},
         {PT_NOTE, PF_R, note_offset, note_offset, .p_filesz = 20, .p_align = 4}},
        {4, 4, NT_GNU_BUILD_ID},
        "GNU",
        {0xab, 0xcd, 0xef, build},
    };
}

static size_t read_buffer(void *context, uint64_t offset, void *out, size_t length)
{
    const struct buffer *bytes = context;
    length = offset < bytes->count ? MIN(length, bytes->count - offset) : 0;
    if (length)
        memcpy(out, bytes->items + offset, length);
    return length;
}

static void a_mapping_takes_its_addresses_from_the_executable_segment(void **state)
{
    (void)state;
    struct toy_elf toy = toy_elf(1);
    struct buffer bytes = {(char *)&toy, sizeof toy};
    struct loaded_elf file;
    uint64_t address = 0;
    assert_true(loaded_elf_parse((struct elf_source){read_buffer, &bytes}, &file));
    assert_true(loaded_elf_mapped_address(&file, 0x1000, 0x1000, &address));
    assert_int_equal(address, 0x2000);
    assert_false(loaded_elf_mapped_address(&file, FILE_BYTES, 0x1000, &address));
    assert_int_equal(file.build_id_bytes, 4);
    assert_memory_equal(file.build_id, toy.build_id, 4);
}

static void a_file_that_is_cut_short_has_no_build_id(void **state)
{
    (void)state;
    struct toy_elf toy = toy_elf(1);
    for (size_t length = 0; length < offsetof(struct toy_elf, build_id) + 4; length++) {
        struct buffer bytes = {(char *)&toy, length};
        struct loaded_elf file;
        bool parsed = loaded_elf_parse((struct elf_source){read_buffer, &bytes}, &file);
        assert_int_equal(parsed, length >= offsetof(struct toy_elf, segments[1]));
        assert_int_equal(file.build_id_bytes, 0);
    }
}

static void a_new_mapping_cuts_into_those_that_it_overlaps(void **state)
{
    (void)state;
    struct process *process = process_create(GONE_PID);
    process_map(process, &(struct target_mapping){0x1000, 0x5000, 0x100000, .path = "/old"});
    struct process *child = process_fork(process, GONE_PID - 1);
    process_map(process, &(struct target_mapping){0x2000, 0x1000, .path = "/new (deleted)"});

    assert_null(process_find(process, 0xfff));
    assert_string_equal(process_find(process, 0x1fff)->told.path, "/old");
    assert_string_equal(process_find(process, 0x2000)->told.path, "/new");
    assert_int_equal(process_find(process, 0x3000)->told.file_offset, 0x102000);
    assert_null(process_find(process, 0x6000));
    assert_string_equal(process_find(child, 0x2000)->told.path, "/old");

    process_map(process, &(struct target_mapping){0, 0x9000, .path = "/all"});
    assert_int_equal(process->mappings.count, 1);
    process_destroy(process);
    process_destroy(child);
}

struct bench {
    char path[32];
    int fd;
    int null_fd;
    struct stream_writer *writer;
    struct image_set *images;
    struct target_mapping mapping;
};

static void write_toy(const struct bench *bench, uint8_t build, off_t size)
{
    struct toy_elf toy = toy_elf(build);
    assert_int_equal(pwrite(bench->fd, &toy, sizeof toy, 0), sizeof toy);
    assert_int_equal(ftruncate(bench->fd, size), 0);
}

static void set_up(struct bench *bench)
{
    *bench = (struct bench){"/tmp/hotspan-image-XXXXXX"};
    bench->fd = mkstemp(bench->path);
    struct stat status;
    assert_true(fchmod(bench->fd, 0644) == 0 && fstat(bench->fd, &status) == 0);
    write_toy(bench, 1, FILE_BYTES);
    bench->mapping = (struct target_mapping){
        BASE,          0x3000, 0x1000,     major(status.st_dev), minor(status.st_dev),
        status.st_ino, 0,      bench->path};
    bench->null_fd = open("/dev/null", O_WRONLY);
    bench->writer = stream_writer_create(&(struct stream_header){.period_ns = 1},
                                         stream_sink_on_descriptor(&bench->null_fd), 0);
    bench->images = image_set_create(bench->writer);
}

static void tear_down(struct bench *bench)
{
    image_set_destroy(bench->images);
    stream_writer_destroy(bench->writer);
    close(bench->null_fd);
    close(bench->fd);
    unlink(bench->path);
}

static struct image *acquire(struct bench *bench)
{
    bool readable;
    struct image_user user = {GONE_PID, 0, &bench->mapping};
    struct image *image = image_acquire(bench->images, user, &readable);
    if (image)
        image->user = user;
    return image;
}

static void a_file_that_is_truncated_while_in_use_becomes_unreadable(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench);
    struct image *image = acquire(&bench);
    char byte;
    assert_int_equal(image->module.read(image, CODE_ADDRESS, &byte, 1), 1);
    assert_int_equal(ftruncate(bench.fd, 0), 0);
    assert_int_equal(image->module.read(image, CODE_ADDRESS + 0x2000, &byte, 1), 0);
    assert_true(image->unreadable);
    tear_down(&bench);
}

static void a_file_that_is_rewritten_is_another_image(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench);
    struct image *first = acquire(&bench);
    assert_ptr_equal(acquire(&bench), first);
    write_toy(&bench, 2, FILE_BYTES);
    struct image *second = acquire(&bench);
    assert_int_equal(second->elf.build_id[3], 2);
    assert_int_not_equal(second->object, first->object);
    tear_down(&bench);
}

static void another_file_or_a_link_at_the_path_is_not_read(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench);
    bench.mapping.inode++;
    assert_null(acquire(&bench));
    bench.mapping.inode--;

    char link[sizeof bench.path + 8];
    snprintf(link, sizeof link, "%s.link", bench.path);
    assert_int_equal(symlink(bench.path, link), 0);
    bench.mapping.path = link;
    struct image *image = acquire(&bench);
    unlink(link);
    assert_null(image);
    tear_down(&bench);
}

static void images_and_their_descriptors_are_bounded(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench);
    bench.images->open_limit = 4;
    for (int count = 0; count < 2 * IMAGE_MAX_UNUSED; count++) {
        write_toy(&bench, 1, FILE_BYTES + count);
        struct image *image = acquire(&bench);
        if (count >= 10)
            image_release(image);
        unsigned open_count = 0;
        array_each (each, &bench.images->images)
            open_count += (*each)->source.fd >= 0;
        assert_in_range(open_count, 1, 4);
    }
    assert_int_equal(bench.images->images.count, 10 + IMAGE_MAX_UNUSED);
    tear_down(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapping_takes_its_addresses_from_the_executable_segment),
        cmocka_unit_test(a_file_that_is_cut_short_has_no_build_id),
        cmocka_unit_test(a_new_mapping_cuts_into_those_that_it_overlaps),
        cmocka_unit_test(a_file_that_is_truncated_while_in_use_becomes_unreadable),
        cmocka_unit_test(a_file_that_is_rewritten_is_another_image),
        cmocka_unit_test(another_file_or_a_link_at_the_path_is_not_read),
        cmocka_unit_test(images_and_their_descriptors_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
