"""What the end-to-end tests, the screen tests and the benchmarks share."""
