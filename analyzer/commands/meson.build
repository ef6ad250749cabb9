commands_sources = files(
)
commands_uses = [output_dep, dependency('readline')]
commands_lib = static_library('commands', commands_sources,
  include_directories: analyzer_includes, dependencies: commands_uses)
commands_dep = declare_dependency(link_with: commands_lib,
  include_directories: analyzer_includes, dependencies: commands_uses)
