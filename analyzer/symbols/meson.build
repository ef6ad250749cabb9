symbols_sources = files(
  'binary.c',
  'binary_advice.c',
  'debug_search.c',
  'debuginfod_fetch.c',
  'decompress.c',
  'distribution.c',
  'dwarf/abbreviations.c',
  'dwarf/debug_info.c',
  'dwarf/die_reader.c',
  'dwarf/entry_name.c',
  'dwarf/function_index.c',
  'dwarf/line_table.c',
  'dwarf/split_unit.c',
  'dwarf/unit.c',
  'dwarf/unit_header.c',
  'dwarf/unit_ranges.c',
  'dwarf/unit_source.c',
  'elf_file.c',
  'function_search.c',
  'go_symbols.c',
  'openmp_region.c',
  'plt.c',
  'processor_aarch64.c',
  'processor_x86_64.c',
  'range_map.c',
  'shared_code.c',
  'source_name.c',
  'symbol_table.c',
  'symbolizer.c',
  'unwind_entries.c',
)
symbols_arguments = []

libdwarf = dependency('libdwarf', required: false, include_type: 'system')
# The releases that are numbered by date have no pkg-config file, and Debian 13's names a folder
# that does not exist.
if not libdwarf.found() or not cc.has_header('libdwarf.h', dependencies: libdwarf)
  libdwarf = declare_dependency(
    dependencies: cc.find_library('dwarf', has_headers: 'libdwarf/libdwarf.h'),
    compile_args: '-isystem' + meson.get_external_property('sys_root', '') + '/usr/include/libdwarf')
endif

lzma = dependency('liblzma', required: get_option('minidebuginfo'))
if lzma.found()
  symbols_arguments += '-DHAVE_LZMA'
endif
# Its header alone: the library is loaded when it is first needed.
if cc.has_header('elfutils/debuginfod.h', required: get_option('debuginfod'))
  symbols_arguments += '-DHAVE_DEBUGINFOD'
endif

symbols_uses = [experiment_dep, elf_dep, threads, zstd, libdl, libdwarf, lzma, dependency('libelf'),
  dependency('libdeflate'), cc.find_library('iberty')]
symbols_lib = static_library('symbols', symbols_sources, c_args: symbols_arguments,
  include_directories: analyzer_includes, dependencies: symbols_uses)
symbols_dep = declare_dependency(link_with: symbols_lib,
  include_directories: analyzer_includes, dependencies: symbols_uses)
