"""Find the tasks whose reward pays for guessing an id, or for making a second record."""
