decode_uses = [base_dep, zstd, dependency('zlib')]
decode_lib = static_library('decode', 'decompressor.c', 'text_decoder.c',
  include_directories: shared_includes, dependencies: decode_uses)
decode_dep = declare_dependency(link_with: decode_lib,
  include_directories: shared_includes, dependencies: decode_uses)
