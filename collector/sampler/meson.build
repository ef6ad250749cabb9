sampler_sources = files(
  'process_tree.c',
)
subdir('doctor')
subdir('perf')
subdir('ptrace')
subdir('target')
sampler_uses = [base_dep, experiment_dep, unwind_dep, threads]
sampler_lib = static_library('sampler', sampler_sources,
  include_directories: collector_includes, dependencies: sampler_uses)
sampler_dep = declare_dependency(link_with: sampler_lib,
  include_directories: collector_includes, dependencies: sampler_uses)
