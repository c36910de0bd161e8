"""A stateful chooser of task batches."""
