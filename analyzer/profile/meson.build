profile_sources = files(
)
subdir('import')
profile_uses = [symbols_dep, threads]
profile_lib = static_library('profile', profile_sources,
  include_directories: analyzer_includes, dependencies: profile_uses)
profile_dep = declare_dependency(link_with: profile_lib,
  include_directories: analyzer_includes, dependencies: profile_uses)
