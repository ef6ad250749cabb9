unit_tests += files(
  'damage_test.c',
  'loading_test.c',
  'round_trip_test.c',
)
