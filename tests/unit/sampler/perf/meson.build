unit_tests += files(
  'ledger_test.c',
  'ring_layout_test.c',
)
