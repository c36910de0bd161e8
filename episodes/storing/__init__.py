"""The journal, and the rows that it writes."""
