recorder_sources += files(
)
