install_man(
  'hotspan-experiment.5',
  'hotspan-filter.7',
  'hotspan-report.1',
  'hotspan-shell.1',
  'hotspan.1',
)
