/* Where a recorded binary and its debug files are looked for, and how each candidate is checked.
 * A search owns every file that it finds. */
#pragma once

#include "base/string_pool.h"
#include "experiment/records.h"
#include "symbols/elf_file.h"

/* The debug folders: those of HOTSPAN_DEBUG_PATH, then the system's. */
void debug_folders_read(struct string_pool *folders);

struct found_file {
    struct elf_file *file;
    char *archive_name; /* what a copy of it is called under `binaries/`; NULL if it is no file */
};

struct debug_search {
    const struct object_record *object;
    const struct string_pool *folders;
    int archive_fd;                    /* or -1 */
    const struct string_pool *fetched; /* paths of downloads, which are checked like any other */

    ARRAY(struct found_file) found;
    struct build_id build_id; /* the record's, or else the binary's own */
    int binary_errno;         /* why the recorded path would not do; ESTALE for another build */
    char *stale_debug_path;   /* a debug file that is there, but for another build */
};

void debug_search_free(struct debug_search *search);
/* Whether some file that was found has been written over. */
bool debug_search_changed(const struct debug_search *search);

/* Each returns NULL if nothing matches. */
struct elf_file *debug_search_binary(struct debug_search *search);
/* A separate file with DWARF, or failing that with a symbol table. `binary` may be NULL. */
struct elf_file *debug_search_debug_file(struct debug_search *search,
                                         const struct elf_file *binary);
/* Whether the binary is only what the collector could copy from a process's memory. */
bool debug_search_is_from_memory(const struct elf_file *binary);
/* The symbols that are packed in .gnu_debugdata. */
struct elf_file *debug_search_embedded(struct debug_search *search, const struct elf_file *binary);

/* The file into which dwz moved what several debug files have in common. */
struct shared_link {
    const char *path; /* NULL if there is no link */
    struct build_id build_id;
};

struct shared_link shared_link_of(const struct elf_file *debug_file);
struct elf_file *debug_search_shared(struct debug_search *search,
                                     const struct elf_file *debug_file);

/* A .dwo or .dwp file that `accept` agrees to. `path` is where it was when the binary was built. */
struct elf_file *debug_search_split(struct debug_search *search, const char *path,
                                    bool (*accept)(const struct elf_file *file, void *context),
                                    void *context);
