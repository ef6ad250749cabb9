experiment_sources = files(
  'binary_copy.c',
  'binary_excerpt.c',
  'block.c',
  'block_decoder.c',
  'block_encoder.c',
  'catalog.c',
  'clock_anchor.c',
  'coverage.c',
  'experiment.c',
  'experiment_create.c',
  'metadata.c',
  'stream_reader.c',
  'stream_store.c',
  'stream_writer.c',
)
subdir('labels')
experiment_uses = [base_dep, zstd]
experiment_lib = static_library('experiment', experiment_sources,
  include_directories: shared_includes, dependencies: experiment_uses)
experiment_dep = declare_dependency(link_with: experiment_lib,
  include_directories: shared_includes, dependencies: experiment_uses)
