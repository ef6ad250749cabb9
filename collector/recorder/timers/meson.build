recorder_sources += files(
  'recording_windows.c',
  'ring_inbox.c',
  'ring_search.c',
  'ring_source.c',
  'task_history.c',
  'tid_map.c',
  'timer_rings.c',
)
