analysis_sources = files(
  'budget.c',
  'call_site.c',
  'call_tree.c',
  'comparison.c',
  'covered_time.c',
  'cxx_name.c',
  'diff_tree.c',
  'distribution.c',
  'fold.c',
  'function_name.c',
  'idleness.c',
  'nesting.c',
  'program_roots.c',
  'stack_tree.c',
  'statistics.c',
  'thread_time.c',
  'wait_group.c',
  'wait_site.c',
  'why/breakdown.c',
  'why/function_choice.c',
  'why/significance.c',
  'why/why.c',
)
analysis_uses = [query_dep, libm]
analysis_lib = static_library('analysis', analysis_sources,
  include_directories: analyzer_includes, dependencies: analysis_uses)
analysis_dep = declare_dependency(link_with: analysis_lib,
  include_directories: analyzer_includes, dependencies: analysis_uses)
