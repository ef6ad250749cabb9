unwind_sources = files(
)
unwind_uses = [base_dep]
unwind_lib = static_library('unwind', unwind_sources,
  include_directories: collector_includes, dependencies: unwind_uses)
unwind_dep = declare_dependency(link_with: unwind_lib,
  include_directories: collector_includes, dependencies: unwind_uses)
