"""The token view: one sequence laid out to be read, beside its recording's forks."""
