ring_sources = files(
  'rendezvous.c',
  'ring_reader.c',
  'ring_writer.c',
  'tsc.c',
  'tsc_scale.c',
)
ring_uses = [base_dep]
ring_lib = static_library('ring', ring_sources,
  include_directories: collector_includes, dependencies: ring_uses)
ring_dep = declare_dependency(link_with: ring_lib,
  include_directories: collector_includes, dependencies: ring_uses)
