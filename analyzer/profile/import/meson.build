profile_sources += files(
  'folded.c',
  'gmon.c',
  'import.c',
  'input.c',
  'perf_data.c',
  'perf_line.c',
  'perf_script.c',
  'perf_survey.c',
  'pprof.c',
  'stream_copy.c',
)

# The pprof export uses these messages too.
protobuf = dependency('libprotobuf-c', required: get_option('pprof'))
protoc = find_program('protoc-c', required: get_option('pprof'))
pprof_dep = declare_dependency()
if protobuf.found() and protoc.found()
  pprof_code = custom_target('pprof', input: 'pprof.proto', output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
    command: [protoc, '--proto_path=' + meson.current_source_dir(), '--c_out=@OUTDIR@', '@PLAINNAME@'])
  profile_sources += pprof_code[0]
  pprof_dep = declare_dependency(sources: pprof_code[1], dependencies: protobuf,
    include_directories: include_directories('.'), compile_args: '-DHAVE_PPROF')
endif
