"""The registry: environments, releases, their builds and their tasks."""
