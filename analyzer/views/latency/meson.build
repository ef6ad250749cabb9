views_sources += files(
)
