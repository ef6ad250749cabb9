unit_tests += files(
  'mpi_job_test.c',
)
subdir('perf')
