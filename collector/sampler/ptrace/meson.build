sampler_sources += files(
  'interrupted_call.c',
  'leak_checker.c',
  'pacing.c',
  'ptrace_probe.c',
  'ptrace_sampler.c',
  'stopper.c',
  'task_discovery.c',
  'task_table.c',
  'thread_stats.c',
  'timed_seize.c',
  'tracee.c',
  cpu + '_stopped_thread.c',
)
