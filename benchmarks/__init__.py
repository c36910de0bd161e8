"""Speed, measured against each SDK's own server in the same run. See docs/performance.md."""
