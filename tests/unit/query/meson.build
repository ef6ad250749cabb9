unit_tests += files(
  'filter_model_test.c',
  'interval_set_test.c',
  'selection_test.c',
)
