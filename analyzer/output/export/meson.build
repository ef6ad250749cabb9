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

protobuf = dependency('libprotobuf-c', required: get_option('pprof'))
zlib = dependency('zlib', required: get_option('pprof'))
protoc = find_program('protoc-c', required: get_option('pprof'))
if protobuf.found() and zlib.found() and protoc.found()
  output_sources += files('pprof.c', 'tagged_weights.c')
  output_sources += generator(protoc, output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
    arguments: ['--proto_path=' + meson.current_source_dir(), '--c_out=@BUILD_DIR@', '@PLAINNAME@'],
  ).process('pprof.proto')
  output_uses += [protobuf, zlib, declare_dependency(compile_args: '-DHAVE_PPROF')]
endif
