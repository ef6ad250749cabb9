unit_tests += files(
  'duty_cycle_test.c',
  'kernel_callers_test.c',
  'ledger_test.c',
  'perf_counters_test.c',
  'ring_layout_test.c',
)
