unit_tests += files(
  'fold_test.c',
  'table_test.c',
  'text_fit_test.c',
)
