unit_tests += files(
  'experiment_test.c',
)
