elf_sources = files(
  'cfi_entry.c',
  'cfi_index.c',
)
elf_uses = [base_dep]
elf_lib = static_library('elf_tables', elf_sources, dependencies: elf_uses)
elf_dep = declare_dependency(link_with: elf_lib, dependencies: elf_uses)
