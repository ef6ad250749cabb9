output_sources += files(
  'export.c',
  'folded.c',
  'snapshot.c',
  'snapshot_stream.c',
  'snapshot_tar.c',
  'speedscope.c',
  'svg.c',
  'trace.c',
)

# Its headers alone: the library is loaded when it is first needed.
output_uses += [decode_dep, libdl,
  dependency('libarchive').partial_dependency(compile_args: true, includes: true)]

if protobuf.found() and protoc.found()
  output_sources += files('pprof.c', 'tagged_weights.c')
  output_uses += dependency('zlib')
endif
