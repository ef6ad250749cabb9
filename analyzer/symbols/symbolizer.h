/* Address in, frames out. The symbolizer owns every binary that it opens and every string that it
 * returns, until it is destroyed. A file that does not match the record is never used.
 *
 * Call the symbolizer_ functions from one thread. Opening only finds a binary's files; the work is
 * in the lookups, and different binaries may be looked up on different threads at once (with
 * stacks of the default size). */
#pragma once

#include <stddef.h>

#include "base/array.h"
#include "base/error.h"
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
/* Asks the distribution's debuginfod for what the binaries lack, from now on and in every
 * symbolizer that is made later. Nothing else does, unless DEBUGINFOD_URLS is set. `symbolizer` may
 * be NULL; what it gains comes through symbolizer_poll. Fails if no server is known. */
bool symbolizer_allow_fetching(struct symbolizer *symbolizer, struct error *error);
/* A binary that has gained symbols since it was opened and should be asked again, or NULL. */
struct binary *symbolizer_poll(struct symbolizer *symbolizer);
/* Whether a background fetch is under way, so that polling is worthwhile. */
bool symbolizer_is_fetching(const struct symbolizer *symbolizer);

/* Follows the enclosing function in the name of an OpenMP region: `step [omp solver.cc:8]`. */
#define OPENMP_REGION_MARK " [omp "

struct symbol_frame {
    const char *function;   /* demangled, or `gzip+0x34e0`; NULL if its bounds are unknown too */
    const char *scope;      /* tells apart file-local functions and overloads; NULL for others */
    const char *file;       /* NULL if unknown */
    uint32_t line;          /* 0 if unknown; in an outer frame, the line of the inlined call */
    const char *defined_in; /* the file in which the function begins, or NULL */
    uint32_t defined_at;    /* and the line, or 0 */
    uint32_t shape;         /* of a function with no symbol: see unwind_entries.h; otherwise 0 */
    const struct shared_code *shared; /* NULL unless several functions share the code */
};

/* Identical functions that were folded into one body of code. */
struct shared_code {
    const char *name; /* `first or second` */
    ARRAY(const char *) aliases;
    ARRAY(struct symbol_frame) functions;
    bool calls_redirected; /* the compiler has changed calls of one into calls of another */
};

/* The frames at an address, innermost first: all but the last are inlined. There is at least one.
 * The array lasts until the next lookup. Ascending addresses are fastest. */
size_t binary_lookup(struct binary *binary, uint64_t address, const struct symbol_frame **frames);

/* binary_lookup for shared code that was reached by the call at `call_address` of `caller`.
 * 0 if that does not tell which function it was. `*is_described` says whether the debug
 * information of the code is this function's own. */
size_t binary_lookup_called(struct binary *binary, uint64_t address, struct binary *caller,
                            uint64_t call_address, const struct symbol_frame **frames,
                            bool *is_described);

/* The function of another binary that the call whose last byte is at that address names, or NULL.
 */
const char *binary_linked_callee(struct binary *binary, uint64_t call_address);

/* Finds the start of the OpenMP region whose directive is on the line of that call. */
bool binary_launched_region(struct binary *binary, uint64_t call_address, uint64_t *start);

struct function_extent {
    uint64_t start, end; /* the file's own virtual addresses */
};

struct function_extents {
    ARRAY_OF(struct function_extent);
};

/* Adds the code of each function that the views call `name`.
 * Overloads, file-local namesakes and specialized copies give several; `.cold` parts and inlined
 * calls give none. */
void binary_find_functions(struct binary *binary, const char *name, struct function_extents *found);
/* Gives up to `limit` of the functions into which `name` is inlined, and returns how many. It reads
 * all of the DWARF. A function that the binary also calls in a library has none. */
size_t binary_find_inliners(struct binary *binary, const char *name, const char **inliners,
                            size_t limit);

struct binary_variable {
    const char *name;
    uint64_t offset, size_bytes;
};

/* The global or static variable that holds a virtual address; false if no symbol does. */
bool binary_find_variable(struct binary *binary, uint64_t address,
                          struct binary_variable *variable);

enum symbol_level {
    SYMBOLS_NONE,
    SYMBOLS_EXPORTED, /* .dynsym alone */
    SYMBOLS_NAMES,    /* a symbol table */
    SYMBOLS_DWARF,
};

struct binary_status {
    enum symbol_level level;
    const char *found_at; /* the file in use, or NULL */
};

struct binary_status binary_status(const struct binary *binary);
/* What is missing and how to get it, or NULL; never NULL below SYMBOLS_DWARF. Lookups can add
 * advice: they are what finds a .dwo file to be missing. The first call may take a while. */
const char *binary_advice(struct binary *binary);

/* For reading machine code. The addresses below are the file's own virtual addresses, whatever
 * the kind of the object. */

/* False if `address`, as recorded, is a file offset that nothing is loaded from. */
bool binary_virtual_address(struct binary *binary, uint64_t address, uint64_t *virtual_address);
size_t binary_lookup_virtual(struct binary *binary, uint64_t address,
                             const struct symbol_frame **frames);
/* The extent of the function or stub that holds `address`; false if there is none. */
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
