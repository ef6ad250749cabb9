output_sources = files(
  'json_text.c',
  'report_csv.c',
  'report_json.c',
  'report_text.c',
)
output_uses = [views_dep, dependency('jansson')]
subdir('export')
output_lib = static_library('output', output_sources,
  include_directories: analyzer_includes, dependencies: output_uses)
output_dep = declare_dependency(link_with: output_lib,
  include_directories: analyzer_includes, dependencies: output_uses)
