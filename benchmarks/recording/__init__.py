"""The parts of `benchmarks.recordings`."""
