tools_includes = include_directories('..')
tools_uses = [profile_dep, dependency('libelf')]
tools_lib = static_library('tools',
  files(
    'synthesizer/bulk.c',
    'synthesizer/line.c',
    'synthesizer/stack_table.c',
    'synthesizer/stream.c',
    'synthesizer/synthesizer.c',
    'synthesizer/verbs.c',
    'synthetic_profile.c',
  ),
  include_directories: tools_includes, dependencies: tools_uses)
tools_dep = declare_dependency(link_with: tools_lib,
  include_directories: tools_includes, dependencies: tools_uses)

executable('synthesize', 'synthesize.c', dependencies: tools_dep)
executable('replay', '../bench/replay.c', dependencies: sampler_dep, link_args: [
  '-Wl,--wrap=perf_ring_open,--wrap=perf_events_open,--wrap=worker_count',
  '-Wl,--wrap=target_unwind',
  '-Wl,--wrap=machine_cpus_find,--wrap=ring_limits_read'])
executable('single_step', 'single_step.c', dependencies: sampler_dep)

subdir('symbols')
