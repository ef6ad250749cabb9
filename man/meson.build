install_man(
  'hotspan-experiment.5',
  'hotspan-filter.7',
)
