unit_tests += files(
  'base_test.c',
)
