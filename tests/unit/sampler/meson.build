unit_tests += files(
)
subdir('perf')
