views_sources += files(
  'budget_view.c',
  'diff_view.c',
  'wait_cells.c',
  'timer_summary.c',
  'timers_view.c',
  'waits_view.c',
  'why_view.c',
)
