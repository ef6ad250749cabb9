/* The JVM's code cache: which blob holds an address, and which Java methods run there.
 *
 * The cache is a few heaps of segments. A map with a byte for each segment leads back to the start
 * of its blob. A compiled method's blob, an nmethod, lists its calls and safepoints, each with the
 * chain of methods that were inlined at it. */
#pragma once

#include "target/runtimes/hotspot/methods.h"

enum blob_kind {
    BLOB_STUB, /* one of the JVM's routines, as are all but the next two */
    BLOB_NMETHOD,
    BLOB_INTERPRETER,
    BLOB_DISPATCH,  /* it sets up no frame, and jumps on */
    BLOB_ADAPTER,   /* the same, but it moves arguments between compiled and interpreted code */
    BLOB_MONITOR,   /* compiled code calls it for a monitor that it could not take at once */
    BLOB_SAFEPOINT, /* a thread waits in it while the JVM has stopped them all */
};

struct blob_site {
    uint32_t offset; /* in the code */
    uint32_t scope;
    uint32_t place; /* NO_ID until it is needed */
};

struct code_blob {
    uint64_t start, size, code;
    enum blob_kind kind;
    uint64_t frame_bytes;    /* with the return address; 0 if it has no frame of a fixed size */
    uint64_t frame_complete; /* the address at which the prologue has ended */
    int64_t checked_ns;

    /* For an nmethod. */
    uint64_t compilation;
    uint64_t stubs;          /* where its own code ends */
    uint64_t original_pc_at; /* where a deoptimized frame keeps the address that it was at */
    uint64_t scopes, metadata;
    uint32_t entry_place;
    ARRAY(struct blob_site) sites;
};

struct code_heap {
    struct module_range memory;
    uint64_t segment_map;
    unsigned segment_shift;
};

enum { MAX_CODE_HEAPS = 8 };

struct code_blobs {
    struct java_methods methods;
    struct code_heap heaps[MAX_CODE_HEAPS];
    bool has_every_site; /* -XX:+DebugNonSafepoints */
    ARRAY(struct code_blob *) blobs;
    struct id_map blob_ids; /* by the address of a blob, and of each segment that was asked for */
};

void code_blobs_init(struct code_blobs *blobs, const struct vm_structs *vm);
/* Forgets all blobs, methods and places. */
void code_blobs_clear(struct code_blobs *blobs);

/* NULL outside the code cache, and where it is free. A blob lasts until they are cleared. */
struct code_blob *code_blobs_find(struct code_blobs *blobs, uint64_t address);
/* The place of the call or safepoint that is exactly there, or NO_ID. */
uint32_t code_blobs_place_at(struct code_blobs *blobs, struct code_blob *nmethod, uint64_t address);
/* The place of any instruction, as far as the sites around it tell. */
uint32_t code_blobs_place_near(struct code_blobs *blobs, struct code_blob *nmethod,
                               uint64_t address);
