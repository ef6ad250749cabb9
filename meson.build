project('hotspan', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.56',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
# The collector's files for one processor begin with this (collector/unwind/architecture.h).
cpu = host_machine.cpu_family()
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DHOTSPAN_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  '-ffunction-sections',
  '-fdata-sections',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wshadow',
  '-Wvla',
  '-Wno-missing-field-initializers',
  language: 'c',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'c')
# musl gives a thread 128 KiB of stack unless the program asks for more.
if cc.get_define('__GLIBC__', prefix: '#include <unistd.h>') == ''
  add_project_link_arguments('-Wl,-z,stack-size=8388608', language: 'c')
endif
if get_option('archive')
  add_project_arguments('-DHOTSPAN_STATIC', language: 'c')
  add_project_link_arguments('-static-pie', language: 'c')
endif

threads = dependency('threads')
libm = cc.find_library('m')
libdl = cc.find_library('dl', required: false)
zstd = dependency('libzstd')
# Used as a header alone, so that nothing has to load it.
xxhash = dependency('libxxhash').partial_dependency(compile_args: true, includes: true)

public_includes = include_directories('include/hotspan')
shared_includes = include_directories('collector/shared')
collector_includes = include_directories('collector')
analyzer_includes = include_directories('analyzer')

# Each folder is a static library, offered as FOLDER_dep, and uses only some of those above it.
subdir('collector/shared/base')
subdir('collector/shared/experiment')
subdir('collector/shared/elf')
subdir('collector/shared/proc')
subdir('collector/shared/cli')
subdir('collector/shared/decode')
subdir('collector/shared/logs')
subdir('collector/timer_ring')
subdir('collector/unwind')
subdir('collector/target')
subdir('collector/sampler')
subdir('collector/doctor')
subdir('collector/recorder')
subdir('collector/hotspan-collect')
subdir('collector/er_label')
subdir('collector/libhotspan')

if get_option('analyzer')
  subdir('analyzer/symbols')
  subdir('analyzer/profile')
  subdir('analyzer/query')
  subdir('analyzer/analysis')
  subdir('analyzer/views')
  subdir('analyzer/output')
  subdir('analyzer/commands')
  subdir('analyzer/tui')
  subdir('analyzer/app')
  subdir('tests')
endif

subdir('man')
