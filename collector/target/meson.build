target_sources = files(
  'catalogue.c',
  'loaded_elf.c',
  'image.c',
  'image_source.c',
  'jit_map.c',
  'maps_text.c',
  'name_table.c',
  'page_cache.c',
  'process.c',
  'process_files.c',
  'refusal.c',
  'syscall_text.c',
  'target.c',
  'thread_memory.c',
  'vdso.c',
  'x86_64_registers.c',
)
target_uses = [experiment_dep, proc_dep, unwind_dep, threads]
target_lib = static_library('target', target_sources,
  include_directories: collector_includes, dependencies: target_uses)
target_dep = declare_dependency(link_with: target_lib,
  include_directories: collector_includes, dependencies: target_uses)
