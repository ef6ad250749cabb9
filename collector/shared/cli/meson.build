cli_sources = files(
  'diagnosis.c',
  'record_options.c',
)
cli_uses = [proc_dep]
cli_lib = static_library('cli', cli_sources,
  include_directories: shared_includes, dependencies: cli_uses)
cli_dep = declare_dependency(link_with: cli_lib,
  include_directories: shared_includes, dependencies: cli_uses)
