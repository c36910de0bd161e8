"""A training run's job: its work folder, its engine and its trainer. Start at `running.py`."""
