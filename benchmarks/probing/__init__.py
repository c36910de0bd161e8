"""What `benchmarks.shaping` probes, and its peer."""
