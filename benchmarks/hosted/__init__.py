"""What the measurements of training runs share."""
