unit_tests += files(
  'journal_file_test.c',
  'journal_model_test.c',
  'journal_writers_test.c',
  'label_editor_test.c',
)
