query_sources = files(
  'binding.c',
  'coverage.c',
  'evaluate.c',
  'filter.c',
  'instances.c',
  'interval_set.c',
  'pattern.c',
  'selection.c',
  'selection_doubts.c',
  'selection_fold.c',
  'selection_scope.c',
  'selection_spans.c',
  'selector.c',
)
query_uses = [profile_dep]
query_lib = static_library('query', query_sources,
  include_directories: analyzer_includes, dependencies: query_uses)
query_dep = declare_dependency(link_with: query_lib,
  include_directories: analyzer_includes, dependencies: query_uses)
