"""Task tables: environments with no code."""
