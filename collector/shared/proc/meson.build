proc_sources = files(
  'command_line.c',
  'counter_event.c',
  'cpu_list.c',
  'proc.c',
  'process_tree.c',
)
proc_uses = [base_dep]
proc_lib = static_library('proc', proc_sources,
  include_directories: shared_includes, dependencies: proc_uses)
proc_dep = declare_dependency(link_with: proc_lib,
  include_directories: shared_includes, dependencies: proc_uses)
