unit_tests += files(
  'decompress_test.c',
  'line_table_test.c',
  'range_map_test.c',
  'source_name_test.c',
)
