#include "target/vdso.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "elf/cfi_index.h"
#include "proc/proc.h"
#include "unwind/machine_code.h"

enum { MAX_IMAGE_BYTES = 1 << 20, MAX_SYMBOLS = 1024 };

static size_t read_image(void *context, uint64_t offset, void *out, size_t length)
{
    const struct vdso *vdso = context;
    if (offset >= vdso->image.count)
        return 0;
    length = MIN(length, vdso->image.count - offset);
    memcpy(out, vdso->image.items + offset, length);
    return length;
}

static size_t read_module(void *context, uint64_t address, void *out, size_t length)
{
    const struct vdso *vdso = context;
    uint64_t offset, left;
    return loaded_elf_locate(&vdso->elf, address, &offset, &left)
               ? read_image(context, offset, out, MIN(length, left))
               : 0;
}

static void copy_image(struct vdso *vdso, int32_t pid, const struct target_mapping *mapping)
{
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (own && !vdso_is_narrow(mapping)) {
        /* Our own copy needs no permission, and outlasts the process. Its section headers end it.
         */
        buffer_add(&vdso->image, own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize);
        return;
    }
    array_resize(&vdso->image, MIN(mapping->length, MAX_IMAGE_BYTES));
    vdso->image.count = proc_read_memory(pid, mapping->start, vdso->image.items, vdso->image.count);
}

static void name_functions(struct vdso *vdso)
{
    struct elf_function function;
    struct elf_source source = {read_image, vdso};
    for (unsigned i = 0; i < MAX_SYMBOLS && loaded_elf_function(&vdso->elf, source, i, &function);
         i++) {
        if (!function.code.size)
            continue;
        name_table_add(&vdso->names, function.code.address, function.code.size, function.name,
                       sizeof function.name);
        /* An entry point often just jumps to the nameless function that does its work. */
        uint64_t worker;
        struct cfi_description description;
        if (machine_code_forwards(&vdso->module, function.code.address, &worker) &&
            cfi_index_find(&vdso->module, worker, &description) &&
            description.code.address == worker)
            name_table_add(&vdso->names, worker, description.code.size, function.name,
                           sizeof function.name);
    }
}

struct vdso *vdso_create(int32_t pid, const struct target_mapping *mapping, uint32_t serial)
{
    struct vdso *vdso = memory_zeroed(1, sizeof *vdso);
    copy_image(vdso, pid, mapping);
    if (!loaded_elf_parse((struct elf_source){read_image, vdso}, &vdso->elf)) {
        vdso_destroy(vdso);
        return NULL;
    }
    vdso->module = (struct module){read_module, vdso, serial, vdso->elf.layout};
    name_functions(vdso);
    return vdso;
}

void vdso_destroy(struct vdso *vdso)
{
    if (!vdso)
        return;
    module_forget(&vdso->module);
    name_table_free(&vdso->names);
    buffer_free(&vdso->image);
    free(vdso);
}
