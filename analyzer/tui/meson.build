tui_sources = files(
)
tui_uses = [commands_dep, dependency('ncursesw')]
tui_lib = static_library('tui', tui_sources,
  include_directories: analyzer_includes, dependencies: tui_uses)
tui_dep = declare_dependency(link_with: tui_lib,
  include_directories: analyzer_includes, dependencies: tui_uses)
