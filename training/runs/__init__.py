"""Training runs: asking for one, its place in the queue, its processes and what it leaves."""
