collect_sources = files(
  'archive.c',
  'destination.c',
  'function_finder.c',
  'job_totals.c',
  'launch.c',
  'mpi_job.c',
  'outlet.c',
  'owner.c',
  'repeat.c',
  'retention.c',
  'session.c',
  'session_begin.c',
  'session_summary.c',
  'surroundings.c',
  'timing_requests.c',
)
collect_lib = static_library('collect', collect_sources, dependencies: recorder_dep)
collect_dep = declare_dependency(link_with: collect_lib, dependencies: recorder_dep)

executable('hotspan-collect', 'main.c', dependencies: [collect_dep, doctor_dep], install: true)
