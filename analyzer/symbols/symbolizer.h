/* Address in, frames out. The symbolizer owns every binary that it opens and every string that it
 * returns, until it is destroyed. A file that does not match the record is never used.
 *
 * Call the symbolizer_ functions from one thread. Opening only finds a binary's files; the work is
 * in the lookups, and different binaries may be looked up on different threads at once (with
 * stacks of the default size). */
#pragma once

#include <stddef.h>

#include "base/progress.h"
#include "experiment/records.h"

struct symbolizer_options {
    int archive_fd;           /* the experiment's folder, or -1 */
    bool fetch_in_background; /* debuginfod never holds up a lookup; see symbolizer_poll */
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Never NULL: a binary that cannot be found has no symbols, and its status says why.
 * `object` is of kind OBJECT_ELF or OBJECT_ELF_OFFSETS; addresses given for the binary are of that
 * kind too. `progress` may be NULL. */
struct binary *symbolizer_open(struct symbolizer *symbolizer, const struct object_record *object,
                               struct progress *progress);
/* A binary that has gained symbols since it was opened and should be asked again, or NULL. */
struct binary *symbolizer_poll(struct symbolizer *symbolizer);
/* Whether a background fetch is under way, so that polling is worthwhile. */
bool symbolizer_is_fetching(const struct symbolizer *symbolizer);

struct symbol_frame {
    const char *function;   /* demangled; NULL if there is no symbol */
    const char *scope;      /* tells apart file-local functions and overloads; NULL for others */
    const char *file;       /* NULL if unknown */
    uint32_t line;          /* 0 if unknown; in an outer frame, the line of the inlined call */
    const char *defined_in; /* the file in which the function begins, or NULL */
    uint32_t defined_at;    /* and the line, or 0 */
};

/* The frames at an address, innermost first: all but the last are inlined. There is at least one.
 * The array lasts until the next lookup. Ascending addresses are fastest. */
size_t binary_lookup(struct binary *binary, uint64_t address, const struct symbol_frame **frames);

enum symbol_level {
    SYMBOLS_NONE,
    SYMBOLS_EXPORTED, /* .dynsym alone */
    SYMBOLS_NAMES,    /* a symbol table */
    SYMBOLS_DWARF,
};

struct binary_status {
    enum symbol_level level;
    const char *found_at; /* the file in use, or NULL */
    const char *advice;   /* what is missing and how to get it; never NULL below SYMBOLS_DWARF */
};

/* Lookups can add advice: they are what finds a .dwo file to be missing. */
struct binary_status binary_status(const struct binary *binary);

/* For reading machine code. The addresses below are the file's own virtual addresses, whatever
 * the kind of the object. */

/* False if `address`, as recorded, is a file offset that nothing is loaded from. */
bool binary_virtual_address(struct binary *binary, uint64_t address, uint64_t *virtual_address);
size_t binary_lookup_virtual(struct binary *binary, uint64_t address,
                             const struct symbol_frame **frames);
/* The extent of the symbol or stub that holds `address`; false if there is none. */
bool binary_symbol_extent(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end);
/* The function whose address the loader puts in the table slot at `address`, or NULL. */
const char *binary_slot_target(struct binary *binary, uint64_t address);
/* Copies up to `limit_bytes` of what is loaded at `address`, and returns how many there were. */
size_t binary_read(struct binary *binary, uint64_t address, void *bytes, size_t limit_bytes);

struct binary_origin {
    unsigned machine;    /* ELF's EM_ number; 0 if the binary itself was not found */
    int64_t modified_ns; /* when it was built, or 0 if unknown */
};

struct binary_origin binary_origin(const struct binary *binary);

struct binary_file {
    const char *path;
    const char *archive_name; /* what a copy of it must be called under `binaries/` */
    bool is_code;             /* it is the binary itself, and no debug file */
};

/* The next file outside the experiment that lookups have used so far. `*next` begins as 0. */
bool binary_next_file(const struct binary *binary, size_t *next, struct binary_file *file);
