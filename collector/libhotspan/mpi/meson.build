mpi = dependency('mpi', language: 'c', required: get_option('mpi'))
if not mpi.found()
  subdir_done()
endif

# A program that only prints may not name libhotspan itself, so this must find it.
shared_library('hotspan-mpi', 'gather.c', include_directories: libhotspan_includes,
  dependencies: mpi.as_system(), link_with: libhotspan, install_rpath: '$ORIGIN',
  override_options: libhotspan_link_options, version: '1.0.0', install: true)
static_library('hotspan-mpi', 'gather.c', include_directories: libhotspan_includes,
  dependencies: mpi.as_system().partial_dependency(compile_args: true, includes: true),
  install: true)

configure_file(input: 'hotspan-mpi.pc.in', output: 'hotspan-mpi.pc',
  configuration: pkgconfig_values, install_dir: pkgconfig_dir)
