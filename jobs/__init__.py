"""The one life cycle of long work: lease, heartbeat, log, progress, cancel."""
