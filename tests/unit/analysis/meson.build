unit_tests += files(
  'diff_tree_test.c',
  'distribution_test.c',
  'noise_simulation_test.c',
  'statistics_test.c',
)
