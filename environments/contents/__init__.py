"""A release's files as readers get them: previews, READMEs and diffs."""
