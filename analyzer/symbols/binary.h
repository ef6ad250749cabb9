/* One recorded binary and the files that name its addresses; symbolizer.h has its lookups. */
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/plt.h"
#include "symbols/shared_code.h"
#include "symbols/unwind_entries.h"

/* What a search has turned up. Each is NULL if there is none. */
struct binary_files {
    const struct elf_file *code;     /* the binary itself */
    const struct elf_file *debug;    /* a separate debug file */
    const struct elf_file *dwarf;    /* whichever of the two has DWARF */
    const struct elf_file *shared;   /* dwz's */
    const struct elf_file *embedded; /* .gnu_debugdata */
};

struct binary {
    struct object_record object; /* its strings are in the pool */
    struct string_pool pool;
    struct string_pool fetched; /* paths of downloads */
    const char *fetch_outcome;  /* why debuginfod brought nothing, or NULL */
    struct debug_search search;
    struct binary_files files;
    struct binary_status status;
    const char *debug_package; /* NULL until it is looked for; "" if none was found */
    int64_t next_check_ns;

    bool loaded; /* what follows is read at the first lookup */
    struct symbol_table symbols;
    struct plt plt;
    struct debug_info *debug_info;
    struct module unwind_entries;
    struct shared_code_index shared_code;
    struct id_map region_ids; /* by the address of a symbol; see openmp_region.h */
    struct symbol_frames regions;
    struct symbol_frames frames;
};

/* `folders` and `archive_fd` are borrowed. */
struct binary *binary_create(const struct object_record *object, const struct string_pool *folders,
                             int archive_fd);
void binary_destroy(struct binary *binary);

/* Forgets what was read and looks for the files again. Strings that were handed out stay valid. */
void binary_search(struct binary *binary);
/* Comes before any use of what is `loaded`. */
void binary_prepare(struct binary *binary);
/* Brings `status` up to date. */
void binary_assess(struct binary *binary);
