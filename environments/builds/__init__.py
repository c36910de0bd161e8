"""From a release's files to a sandbox that plays them."""
