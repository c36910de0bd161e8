"""A model adds tasks to a task table, by back-translation or from walks over facts."""
