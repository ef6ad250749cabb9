views_sources = files(
  'callers_view.c',
  'catalog.c',
  'caveats.c',
  'cell_format.c',
  'functions_view.c',
  'info_view.c',
  'label_texts.c',
  'labels_view.c',
  'line_weights.c',
  'lines_view.c',
  'main_callers.c',
  'metric_table.c',
  'objects_view.c',
  'path_maps.c',
  'processes_view.c',
  'ranks_view.c',
  'regions_view.c',
  'spread.c',
  'table.c',
  'table_layout.c',
  'table_sort.c',
  'text_fit.c',
  'threads_view.c',
  'tree_view.c',
  'view.c',
  'weight_columns.c',
)
views_arguments = []
subdir('code')
subdir('latency')
views_uses = [analysis_dep]
views_lib = static_library('views', views_sources, c_args: views_arguments,
  include_directories: analyzer_includes, dependencies: views_uses)
views_dep = declare_dependency(link_with: views_lib,
  include_directories: analyzer_includes, dependencies: views_uses)
