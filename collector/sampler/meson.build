sampler_sources = []
subdir('perf')
subdir('ptrace')
sampler_uses = [target_dep]
sampler_lib = static_library('sampler', sampler_sources,
  include_directories: collector_includes, dependencies: sampler_uses)
sampler_dep = declare_dependency(link_with: sampler_lib,
  include_directories: collector_includes, dependencies: sampler_uses)
