query_sources = files(
)
query_uses = [profile_dep]
query_lib = static_library('query', query_sources,
  include_directories: analyzer_includes, dependencies: query_uses)
query_dep = declare_dependency(link_with: query_lib,
  include_directories: analyzer_includes, dependencies: query_uses)
