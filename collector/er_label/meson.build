label_sources = files(
  'import/calendar_time.c',
  'import/log_columns.c',
  'import/log_import.c',
  'import/log_number.c',
  'import/log_time.c',
  'import/table_reader.c',
  'listing.c',
  'request.c',
  'timed_command.c',
)
label_lib = static_library('label', label_sources, include_directories: collector_includes,
  dependencies: [experiment_dep, decode_dep])
label_dep = declare_dependency(link_with: label_lib, include_directories: collector_includes,
  dependencies: [experiment_dep, decode_dep])

executable('er_label', 'main.c', dependencies: label_dep, install: true)
