install_man(
  'er_label.1',
  'hotspan-diff.1',
  'hotspan-doctor.1',
  'hotspan-experiment.5',
  'hotspan-export.1',
  'hotspan-filter.7',
  'hotspan-import.1',
  'hotspan-logs.7',
  'hotspan-languages.7',
  'hotspan-latency.7',
  'hotspan-manual.1',
  'hotspan-parallel.7',
  'hotspan-record.1',
  'hotspan-report.1',
  'hotspan-ring.5',
  'hotspan-sampling.7',
  'hotspan-shell.1',
  'hotspan-snapshot.1',
  'hotspan-symbols.7',
  'hotspan-top.1',
  'hotspan-tutorial.7',
  'hotspan-view.1',
  'hotspan.1',
  'hotspan_delta.3',
  'hotspan_pause.3',
  'hotspan_probe.3',
  'hotspan_timer.3',
  'libhotspan.3',
  'monitor.3',
  'pmc_log.3',
  'pstat.3',
)

# Programs and calls that share another's page.
foreach name, page : {
  'hotspan-collect.1': 'hotspan-record.1',
  'hotspan-label.1': 'er_label.1',
  'pmc_close_logfile.3': 'pmc_log.3',
  'pmc_configure_logfile.3': 'pmc_log.3',
  'pmc_flush_logfile.3': 'pmc_log.3',
  'pmc_init.3': 'pmc_log.3',
  'pmc_writelog.3': 'pmc_log.3',
}
  # install_symlink needs a newer Meson than RHEL 8 has.
  meson.add_install_script('sh', '-c', 'ln -sf "$0" "$DESTDIR$1"', page,
    get_option('prefix') / get_option('mandir') / 'man' + name.split('.')[1] / name)
endforeach
