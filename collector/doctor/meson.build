doctor_sources = files(
  'doctor_command.c',
  'machine_checks.c',
  'process_checks.c',
)
doctor_uses = [cli_dep, sampler_dep]
doctor_lib = static_library('doctor', doctor_sources,
  include_directories: collector_includes, dependencies: doctor_uses)
doctor_dep = declare_dependency(link_with: doctor_lib,
  include_directories: collector_includes, dependencies: doctor_uses)
