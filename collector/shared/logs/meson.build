logs_sources = files(
  'calendar_time.c',
  'json_reader.c',
  'log_fields.c',
  'log_formats.c',
  'log_import.c',
  'log_number.c',
  'log_placing.c',
  'log_rows.c',
  'log_settings.c',
  'log_text.c',
  'log_time.c',
  'pattern_reader.c',
  'table_reader.c',
)
logs_uses = [experiment_dep, decode_dep, dependency('jansson'),
  dependency('libpcre2-8')]
logs_lib = static_library('logs', logs_sources, include_directories: shared_includes,
  dependencies: logs_uses)
logs_dep = declare_dependency(link_with: logs_lib, include_directories: shared_includes,
  dependencies: logs_uses)
