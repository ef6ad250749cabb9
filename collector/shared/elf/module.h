/* A body of code and the tables that describe its frames. Its bytes come through a callback, a few
 * at a time, so that nothing has to be mapped or read whole. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

/* Added to a file offset, to address bytes that are never loaded. */
#define MODULE_FILE_OFFSET (UINT64_C(1) << 62)

struct module_range {
    uint64_t address;
    uint64_t size; /* 0 if absent */
};

/* All addresses are the file's own. */
struct module_layout {
    bool narrow; /* 32-bit code */
    uint64_t entry;
    struct module_range eh_frame_hdr;
    struct module_range eh_frame;
    struct module_range debug_frame;
    struct module_range go_table;
    struct module_range go_module;
    struct module_range text;
};

struct module_index_entry {
    uint64_t code_address;
    uint64_t entry_address;
};

/* Where the frame descriptions of one section are, in the order of their code. */
struct module_index {
    bool prepared;
    struct module_range section;
    struct module_range linked_table; /* the linker's, in .eh_frame_hdr */
    ARRAY(uint64_t) group_starts; /* for that table: the code of each group's first entry, or 0 */
    ARRAY(struct module_index_entry) built;
};

/* Fill in the members down to the indexes, and zero those. */
struct module {
    /* Returns how many of the bytes could be read. */
    size_t (*read)(void *context, uint64_t address, void *out, size_t length);
    void *context;
    /* What is learnt of the code is remembered under this number, which no other contents may ever
     * have. 0 stands for code that may change, of which nothing is remembered. */
    uint32_t serial;
    struct module_layout layout;
    /* For code that may change: the results of long searches are remembered under this number
     * instead, unless it is 0. The owner replaces it every few seconds. */
    uint32_t passing_serial;

    struct module_index eh_index;
    struct module_index debug_index;
};

/* Frees the indexes, which are made again when needed. */
static inline void module_forget(struct module *module)
{
    array_free(&module->eh_index.group_starts);
    array_free(&module->eh_index.built);
    array_free(&module->debug_index.built);
    module->eh_index = module->debug_index = (struct module_index){0};
}

/* A cursor over as many of the bytes as could be read into `scratch`. */
static inline struct cursor module_view(const struct module *module, uint64_t address,
                                        void *scratch, size_t length)
{
    return cursor_over(scratch, module->read(module->context, address, scratch, length));
}

static inline unsigned module_word_bytes(const struct module *module)
{
    return module->layout.narrow ? 4 : 8;
}
