sampler_sources += files(
  'diagnosis.c',
  'machine_checks.c',
  'process_checks.c',
)
