recorder_sources = files(
  'process_stats.c',
  'recorder.c',
)
subdir('timers')
recorder_uses = [sampler_dep, ring_dep, cli_dep]
recorder_lib = static_library('recorder', recorder_sources,
  include_directories: collector_includes, dependencies: recorder_uses)
recorder_dep = declare_dependency(link_with: recorder_lib,
  include_directories: collector_includes, dependencies: recorder_uses)
