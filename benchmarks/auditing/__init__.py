"""What `benchmarks.audits` scores against: reasoning-gym's defects, and another tool."""
