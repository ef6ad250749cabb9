sampler_sources += files(
  'pacing.c',
  'ptrace_sampler.c',
  'roster.c',
  'scout.c',
  'seizer.c',
  'stopper.c',
  'thread_gauge.c',
  'tracee.c',
  'x86_64_tracee.c',
)
