unit_tests += files(
  'kernel_callers_test.c',
  'ledger_test.c',
  'perf_counters_test.c',
  'ring_layout_test.c',
)
