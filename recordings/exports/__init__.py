"""Many recordings' sequences as one file, for a trainer."""
