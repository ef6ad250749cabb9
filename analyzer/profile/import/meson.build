profile_sources += files(
  'folded.c',
  'gmon.c',
  'import.c',
  'input.c',
  'perf_line.c',
  'perf_script.c',
  'stream_copy.c',
)
