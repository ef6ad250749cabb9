symbols_sources = files(
)
symbols_uses = [experiment_dep]
symbols_lib = static_library('symbols', symbols_sources,
  include_directories: analyzer_includes, dependencies: symbols_uses)
symbols_dep = declare_dependency(link_with: symbols_lib,
  include_directories: analyzer_includes, dependencies: symbols_uses)
