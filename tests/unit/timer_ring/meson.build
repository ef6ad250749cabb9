unit_tests += files(
  'ring_test.c',
  'ring_translation_test.c',
)
