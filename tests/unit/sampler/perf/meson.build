unit_tests += files(
  'delay_limit_test.c',
  'duty_cycle_test.c',
  'kernel_callers_test.c',
  'ledger_test.c',
  'perf_counters_test.c',
  'perf_merge_test.c',
  'ring_layout_test.c',
)
