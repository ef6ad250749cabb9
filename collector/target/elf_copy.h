/* Rebuilds an ELF file from what a process has loaded of it, for a library whose file is gone.
 *
 * The copy has the code, the unwind tables and the exported symbols. Writable segments are left
 * out, since they hold the process's data. Section headers are never loaded, so it is given the
 * few that a reader of symbols needs. */
#pragma once

#include "base/buffer.h"
#include "target/loaded_elf.h"

/* `bias` is what the loader added to the file's addresses. False for a 32-bit or very large file.
 */
bool elf_copy_make(const struct loaded_elf *file, struct elf_source source, uint64_t bias,
                   struct buffer *copy);
