unwind_sources = files(
  'cfi_apply.c',
  'cfi_row.c',
  'expression.c',
  'go_table.c',
  'machine_code.c',
  'step.c',
  'step_cache.c',
  'unwinder.c',
  cpu + '.c',
  cpu + '_frame_depth.c',
  cpu + '_idioms.c',
  cpu + '_inference.c',
  cpu + '_instruction.c',
  'lost_link.c',
)
unwind_uses = [elf_dep]
unwind_lib = static_library('unwind', unwind_sources,
  include_directories: collector_includes, dependencies: unwind_uses)
unwind_dep = declare_dependency(link_with: unwind_lib,
  include_directories: collector_includes, dependencies: unwind_uses)
