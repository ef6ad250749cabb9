/* Finds the frame description for an address: through .eh_frame_hdr, or through an index made on
 * first use for a section that has none. */
#pragma once

#include "elf/cfi_entry.h"

enum { CFI_MAX_INDEXED = 1 << 22 };

bool cfi_index_find(struct module *module, uint64_t address, struct cfi_description *description);
