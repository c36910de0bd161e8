"""When to play a trial again, and when an outage has lasted too long."""

MOST_ATTEMPTS = 4
FIRST_REST = 0.25
# A few bad tasks must not look like an outage, however few are played at once.
FEWEST_WITNESSES = 4

# A job's stages.
PLAYING, NO_ROOM, RETRYING = "Playing", "Waiting for room for episodes", "Retrying after a failure"
PAUSING = "The release is unhealthy. Pausing once the live episodes have ended"
DELAYS = {NO_ROOM, RETRYING, PAUSING}


def is_outage(failures_in_a_row: int, width: int) -> bool:
    """Every live episode is on its last try, and the trials behind them would fare no better."""
    return failures_in_a_row >= (MOST_ATTEMPTS - 1) * max(width, FEWEST_WITNESSES)


def rest(failures: int) -> float:
    return FIRST_REST * 2.0 ** (failures - 1) if failures else 0
