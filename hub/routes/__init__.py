"""Every route that Django serves. Those that play an episode are in episodes/doors/."""
