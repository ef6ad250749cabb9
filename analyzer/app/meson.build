app_sources = files(
  'main.c',
  'subcommands.c',
)
hotspan = executable('hotspan', app_sources, dependencies: tui_dep, install: true)
