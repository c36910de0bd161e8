"""Is the environment sound? Checks play real episodes against a release to find out."""
