"""What the catalogue and an environment's tabs show."""
