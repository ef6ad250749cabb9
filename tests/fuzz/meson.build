# run.sh builds and runs these.
harness_uses = [tools_dep, commands_dep, sampler_dep, ring_dep, logs_dep, cli_dep]
harness_dep = declare_dependency(dependencies: harness_uses,
  link_with: static_library('harness', 'harness.c', 'viewing.c', dependencies: harness_uses))

foreach name : [
  'binary',
  'excerpt',
  'filter',
  'go',
  'hotspot',
  'import',
  'journal',
  'line_table',
  'log',
  'python',
  'ring',
  'stream',
  'tar',
  'text',
  'unwind',
  'wait',
]
  executable(name + '_fuzzer', name + '_fuzzer.c',
    dependencies: harness_dep,
    link_args: ['-fsanitize=fuzzer'] + (name == 'wait' ? ['-Wl,--wrap=socket'] : []))
endforeach

executable('spread_stream', 'spread_stream.c', dependencies: harness_dep)
