views_sources = files(
)
subdir('code')
subdir('latency')
views_uses = [query_dep, libm]
views_lib = static_library('views', views_sources,
  include_directories: analyzer_includes, dependencies: views_uses)
views_dep = declare_dependency(link_with: views_lib,
  include_directories: analyzer_includes, dependencies: views_uses)
