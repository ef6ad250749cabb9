# Scripts run er_label in loops, and each shared library would add to every start. So the libraries
# that only an import needs are linked from archives, where the system has them.
import_archives = []
foreach name : ['jansson', 'libpcre2-8', 'libzstd', 'zlib']
  import_archives += dependency(name, static: true)
endforeach
executable('er_label', 'listing.c', 'main.c', 'request.c', 'timed_command.c',
  include_directories: collector_includes, dependencies: [import_archives, logs_dep],
  install: true)
