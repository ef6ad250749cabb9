views_sources += files(
  'asm_view.c',
  'disassembler.c',
  'heat.c',
  'inlined_lines.c',
  'listing.c',
  'source_file.c',
  'source_view.c',
)

# Its header alone: the library is loaded when it is first needed.
llvm_config = find_program('llvm-config', required: get_option('disassembly'))
disassembler_config = configuration_data()
if llvm_config.found()
  llvm_major = run_command(llvm_config, '--version', check: true).stdout().split('.')[0]
  llvm_folder = run_command(llvm_config, '--includedir', check: true).stdout().strip()
  if cc.has_header('llvm-c/Disassembler.h', args: '-I' + llvm_folder,
                   required: get_option('disassembly'))
    views_arguments += '-idirafter' + llvm_folder
    disassembler_config.set_quoted('LLVM_MAJOR_VERSION', llvm_major)
    disassembler_config.set_quoted('LLVM_LIBRARY', 'libLLVM-@0@.so'.format(llvm_major))
  endif
endif
configure_file(output: 'disassembler_config.h', configuration: disassembler_config)
