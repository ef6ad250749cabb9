/* The entries of .eh_frame and .debug_frame: common information (CIE) and frame descriptions. */
#pragma once

#include "elf/module.h"

enum { CFI_MAX_ENTRY_BYTES = 1 << 20 };

/* DW_EH_PE_*: how a pointer is stored (low half), and what it is relative to (high half). */
enum {
    POINTER_WORD = 0x00,
    POINTER_ULEB128 = 0x01,
    POINTER_U16 = 0x02,
    POINTER_U32 = 0x03,
    POINTER_U64 = 0x04,
    POINTER_SLEB128 = 0x09,
    POINTER_S16 = 0x0a,
    POINTER_S32 = 0x0b,
    POINTER_S64 = 0x0c,
    POINTER_FORM_MASK = 0x0f,
    POINTER_FROM_HERE = 0x10,
    POINTER_FROM_DATA = 0x30,
};

/* A cursor that knows the address of what it reads. */
struct cfi_reader {
    struct cursor bytes;
    uint64_t end_address;
    bool narrow;
};

struct cfi_reader cfi_reader_at(const struct module *module, uint64_t address, void *scratch,
                                size_t length);

static inline uint64_t cfi_reader_address(const struct cfi_reader *reader)
{
    return reader->end_address - cursor_left(&reader->bytes);
}

/* An encoding that cannot be resolved from the bytes alone fails the cursor. */
uint64_t cfi_read_pointer(struct cfi_reader *reader, unsigned encoding);

struct cfi_common {
    uint64_t address; /* of the entry; 0 if none has been read */
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_register;
    uint8_t pointer_encoding;
    bool augmented;
    bool signal_frame;
    struct module_range program;
};

struct cfi_description {
    struct cfi_common common;
    struct module_range code;
    struct module_range program;
};

enum cfi_entry_kind { CFI_END, CFI_OTHER, CFI_DESCRIPTION };

/* Reads the entry at `*address` and moves that on to the next. `description` must be zeroed, or
 * left from an earlier call on this section, whose common part is then reused. */
enum cfi_entry_kind cfi_entry_read(const struct module *module, struct module_range section,
                                   bool is_debug_frame, uint64_t *address,
                                   struct cfi_description *description);
