"""Which tasks to play next, as plain functions over arrays."""
