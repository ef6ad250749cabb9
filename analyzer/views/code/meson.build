views_sources += files(
  'asm_view.c',
  'disassembler_x86.c',
  'heat.c',
  'inlined_lines.c',
  'listing.c',
  'source_file.c',
  'source_view.c',
)

# Its header alone: the library is loaded when it is first needed.
configure_file(output: 'disassembler_config.h', configuration: {
  'HAVE_CAPSTONE': cc.has_header('capstone/capstone.h', required: get_option('disassembly')),
})
