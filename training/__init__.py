"""Training: choosing tasks."""
