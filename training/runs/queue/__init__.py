"""Which run gets which devices, and when. Start reading at `scheduler.py`."""
