commands_sources = files(
  'candidates.c',
  'command.c',
  'command_help.c',
  'export_subcommand.c',
  'filter_actions.c',
  'filter_state.c',
  'import_subcommand.c',
  'label_actions.c',
  'open_options.c',
  'opening.c',
  'printing.c',
  'prompt.c',
  'report_subcommand.c',
  'session.c',
  'session_history.c',
  'shell_subcommand.c',
  'snapshot_subcommand.c',
  'subcommand.c',
  'view_actions.c',
  'view_options.c',
  'words.c',
)
commands_uses = [output_dep, logs_dep, dependency('readline')]
commands_lib = static_library('commands', commands_sources,
  include_directories: analyzer_includes, dependencies: commands_uses)
commands_dep = declare_dependency(link_with: commands_lib,
  include_directories: analyzer_includes, dependencies: commands_uses)
