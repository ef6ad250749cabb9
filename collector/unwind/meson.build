unwind_sources = files(
  'cfi_apply.c',
  'cfi_row.c',
  'expression.c',
  'go_table.c',
  'step.c',
  'step_cache.c',
  'unwinder.c',
  'x86_64.c',
  'x86_64_frame_depth.c',
  'x86_64_idioms.c',
  'x86_64_inference.c',
  'x86_64_instruction.c',
)
unwind_uses = [elf_dep]
unwind_lib = static_library('unwind', unwind_sources,
  include_directories: collector_includes, dependencies: unwind_uses)
unwind_dep = declare_dependency(link_with: unwind_lib,
  include_directories: collector_includes, dependencies: unwind_uses)
