/* The code that the kernel maps into every process. All processes of one word size have the same.
 */
#pragma once

#include "target/loaded_elf.h"
#include "target/name_table.h"
#include "target/target.h"

struct vdso {
    struct buffer image;
    struct loaded_elf elf;
    struct module module;
    struct name_table names;
};

/* NULL if it cannot be read. `serial` is for its module. */
struct vdso *vdso_create(int32_t pid, const struct target_mapping *mapping, uint32_t serial);
void vdso_destroy(struct vdso *vdso);

/* Only a 32-bit process has its vDSO so low. */
static inline bool vdso_is_narrow(const struct target_mapping *mapping)
{
    return mapping->start <= UINT32_MAX;
}
