profile_sources = files(
  'lookups.c',
  'mpi.c',
  'names.c',
  'openmp.c',
  'openmp_stacks.c',
  'processes.c',
  'profile.c',
  'read_ahead.c',
  'recorded_names.c',
  'repeats.c',
  'segment.c',
  'segment_stacks.c',
  'stream_loader.c',
  'summary.c',
  'tables.c',
  'time_order.c',
  'waits.c',
)
subdir('import')
profile_uses = [decode_dep, pprof_dep, symbols_dep, threads]
profile_lib = static_library('profile', profile_sources,
  include_directories: analyzer_includes, dependencies: profile_uses)
profile_dep = declare_dependency(link_with: profile_lib,
  include_directories: analyzer_includes, dependencies: profile_uses)
