base_sources = files(
  'array.c',
  'buffer.c',
  'cursor.c',
  'error.c',
  'file.c',
  'folder.c',
  'hash_index.c',
  'id_map.c',
  'memory.c',
  'options.c',
  'output_file.c',
  'program.c',
  'progress.c',
  'quantity.c',
  'string_pool.c',
  'suggestion.c',
  'text.c',
  'worker.c',
)
base_uses = [xxhash]
base_lib = static_library('base', base_sources,
  include_directories: shared_includes, dependencies: base_uses)
base_dep = declare_dependency(link_with: base_lib,
  include_directories: shared_includes, dependencies: base_uses)
