experiment_sources = files(
)
subdir('labels')
experiment_uses = [base_dep, zstd]
experiment_lib = static_library('experiment', experiment_sources,
  include_directories: collector_includes, dependencies: experiment_uses)
experiment_dep = declare_dependency(link_with: experiment_lib,
  include_directories: collector_includes, dependencies: experiment_uses)
