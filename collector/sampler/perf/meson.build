sampler_sources += files(
  'ledger.c',
  'perf_attach.c',
  'perf_events.c',
  'perf_merge.c',
  'perf_records.c',
  'perf_ring.c',
  'perf_sampler.c',
  'perf_tasks.c',
  'perf_waits.c',
  'perf_watches.c',
  'ring_layout.c',
  'swap_guards.c',
)
