if get_option('mpi').disabled()
  subdir_done()
endif

# A program that only prints may not name libhotspan itself, so this must find it.
# MPI's functions are left for the program to bring.
shared_library('hotspan-mpi', 'gather.c', include_directories: libhotspan_includes,
  link_with: libhotspan, install_rpath: '$ORIGIN', override_options: ['b_lundef=false'],
  version: '1.0.0', install: true)
static_library('hotspan-mpi', 'gather.c', include_directories: libhotspan_includes, install: true)

configure_file(input: 'hotspan-mpi.pc.in', output: 'hotspan-mpi.pc',
  configuration: pkgconfig_values, install_dir: pkgconfig_dir)
