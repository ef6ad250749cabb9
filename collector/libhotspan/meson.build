# A library has to be built against the C library of the programs that will use it.
if get_option('archive')
  subdir_done()
endif

libhotspan_sources = files(
  'ancestry.c',
  'background_thread.c',
  'monitor/event_sampler.c',
  'monitor/gmon_writer.c',
  'monitor/histogram.c',
  'monitor/monitor.c',
  'monitor/signal_sampler.c',
  'pmc/log_thread.c',
  'pmc/pmc.c',
  'process_ring.c',
  'pstat/fortran.c',
  'pstat/print.c',
  'pstat/registry.c',
  'pstat/statistics.c',
  'pstat/summary.c',
  'thread_log.c',
  'timer_table.c',
  'timers.c',
)
libhotspan_includes = [collector_includes, public_includes]
# Without the option, a prefetch for writing becomes one for reading. Every x86-64 accepts it.
libhotspan_lib = static_library('hotspan-objects', libhotspan_sources, pic: true,
  c_args: cpu == 'x86_64' ? ['-mprfchw'] : [],
  include_directories: libhotspan_includes, dependencies: recorder_dep)

# clang leaves a sanitizer's runtime to the program.
libhotspan_link_options = get_option('b_sanitize') == 'none' ? [] : ['b_lundef=false']
# Threads keep pointers to its code until they end, so it is never unloaded.
libhotspan = shared_library('hotspan', link_whole: libhotspan_lib, dependencies: recorder_dep,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'libhotspan.map',
              '-Wl,-z,nodelete', '-Wl,-z,now', '-static-libgcc'],
  link_depends: 'libhotspan.map',
  override_options: libhotspan_link_options,
  version: '1.0.0', install: true)

# objcopy needs machine code, also under link-time optimization.
prelink_options = get_option('b_lto') ? ['-flto'] + cc.get_supported_link_arguments(
  '-flinker-output=nolto-rel') : []
# A cross build has no other linker for its processor.
if cc.get_linker_id() == 'ld.lld'
  prelink_options += '-fuse-ld=lld'
endif
custom_target('libhotspan.a', output: 'libhotspan.a',
  input: [libhotspan_lib, recorder_lib, sampler_lib, target_lib, unwind_lib, elf_lib, ring_lib, proc_lib,
    experiment_lib, base_lib],
  command: [find_program('prelink'), '@OUTPUT@', find_program('objcopy'), find_program('ar'),
            '@INPUT@', '--', cc.cmd_array(), prelink_options],
  install: true, install_dir: get_option('libdir'))

install_subdir('../../include/hotspan', install_dir: get_option('includedir'))

# Paths are relative to the file itself, so that an installation can be moved.
pkgconfig_dir = get_option('libdir') / 'pkgconfig'
steps_to_prefix = ['${pcfiledir}']
foreach step : pkgconfig_dir.split('/')
  steps_to_prefix += '..'
endforeach
pkgconfig_values = {
  'prefix': get_option('libdir').startswith('/') ? get_option('prefix') : '/'.join(steps_to_prefix),
  'includedir': '${prefix}' / get_option('includedir'),
  'version': meson.project_version(),
  # Anywhere else, the loader would not find the library.
  'run_path': get_option('prefix') == '/usr' ? '' : ' -Wl,-rpath,${libdir}',
  'sanitizer': get_option('b_sanitize') == 'none' ? '' : ' -fsanitize=' + get_option('b_sanitize'),
}
configure_file(input: 'hotspan.pc.in', output: 'hotspan.pc', configuration: pkgconfig_values,
  install_dir: pkgconfig_dir)

subdir('mpi')
