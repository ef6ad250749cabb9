unit_tests += files(
  'keymap_test.c',
  'process_list_test.c',
)
