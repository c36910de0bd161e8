"""Which tasks to roll out next, as plain functions over arrays."""
