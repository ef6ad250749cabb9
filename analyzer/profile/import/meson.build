profile_sources += files(
)
