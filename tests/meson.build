if not get_option('tests').enabled()
  subdir_done()
endif
cmocka = dependency('cmocka')

# Each folder adds its tests to this list, as files('NAME_test.c'); `tools` holds what tests share.
unit_tests = []
subdir('tools')
if get_option('fuzzers')
  subdir('fuzz')
endif
subdir('unit/base')
subdir('unit/experiment')
subdir('unit/labels')
subdir('unit/timer_ring')
subdir('unit/unwind')
subdir('unit/target')
subdir('unit/sampler')
subdir('unit/symbols')
subdir('unit/profile')
subdir('unit/query')
subdir('unit/views')
subdir('unit/analysis')
subdir('unit/tui')

fs = import('fs')
foreach source : unit_tests
  name = fs.stem('@0@'.format(source)) # Meson takes a file here only from 0.59
  test(name, executable(name, source,
    dependencies: [cmocka, tools_dep, tui_dep, recorder_dep, collect_dep]), timeout: 300)
endforeach

# The benchmark builds it against the installed library; this is for the compiler's checks.
static_library('timer_cost', 'bench/timer_cost.c', include_directories: public_includes)
# So is this, which the guests build for their own processor.
static_library('hold_events', 'guests/hold_events.c')
# So is this, which only the archive links.
static_library('static_runtime', '../analyzer/app/static_runtime.c', dependencies: commands_dep)
