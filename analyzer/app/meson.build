app_sources = files(
  'completion.c',
  'doctor.c',
  'locate.c',
  'main.c',
  'manual.c',
  'program_options.c',
  'subcommands.c',
)
app_link_arguments = []
if get_option('archive')
  app_sources += files('static_runtime.c')
  app_link_arguments += '-Wl,--wrap=getenv,--wrap=setlocale'
endif
hotspan = executable('hotspan', app_sources, dependencies: tui_dep, link_args: app_link_arguments,
  install: true)

bash_completions = get_option('datadir') / 'bash-completion' / 'completions'
install_data('completion.bash', 'completion.bash', rename: ['hotspan', 'er_label'],
  install_dir: bash_completions)
install_data('completion.zsh', rename: '_hotspan',
  install_dir: get_option('datadir') / 'zsh' / 'site-functions')
