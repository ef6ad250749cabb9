experiment_sources += files(
)
