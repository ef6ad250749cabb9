unit_tests += files(
  'go_layout_test.c',
  'ptrace_pacing_test.c',
  'target_mappings_test.c',
  'target_text_test.c',
  'unwind_code_test.c',
  'unwind_expression_test.c',
  'unwind_tables_test.c',
)
