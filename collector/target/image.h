/* Images are the binaries that stacks have passed through, each held once however many processes
 * map it. Their number, memory and descriptors are bounded. */
#pragma once

#include "target/image_source.h"
#include "target/loaded_elf.h"
#include "target/page_cache.h"

enum { IMAGE_MAX_UNUSED = 128, IMAGE_MAX_OPEN = 128 };

struct image {
    struct image_set *set;
    struct module module;
    struct loaded_elf elf;
    uint32_t object; /* under the name that it was last run by */
    uint32_t pages_serial;

    struct target_mapping identity; /* device, inode and generation alone */
    struct stat status;             /* zeroed if the file was never open */
    struct image_source source;
    struct image_user user; /* to reopen it by; whoever reads the module sets this first */
    bool unreadable;        /* a read has failed since `image_set_start_afresh` */
    bool visited;
    bool runtime_sought;
    const struct runtime_type *runtime_type; /* if it is a language's runtime */
    uint32_t references;
    uint64_t last_use;
};

struct image_set {
    struct stream_writer *writer;
    target_binary_visitor *visit;
    void *visit_context;
    ARRAY(struct image *) images;
    bool any_unreadable;
    unsigned open_limit;
    uint32_t last_serial;
    uint64_t use_count;
    struct page_cache pages;
};

struct image_set *image_set_create(struct stream_writer *writer);
void image_set_destroy(struct image_set *set);

/* A new reference to the binary behind a mapping. NULL if it cannot be read or is not ELF;
 * `*readable` tells which. */
struct image *image_acquire(struct image_set *set, struct image_user user, bool *readable);
/* Gives `object` the name that this process ran the binary by, if it did and that shows. */
void image_learn_name(struct image *image, int32_t pid, const char *path);
/* Accepts NULL. */
void image_release(struct image *image);

/* After a failed read: forgets whatever was concluded from the missing bytes. */
void image_set_start_afresh(struct image_set *set);
