"""When a cron expression next fires."""

import difflib
import zoneinfo
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from rollyard import HubError

_HOW = "Write minute, hour, day, month and weekday. `0 2 * * MON-FRI` is 02:00 on working days."


def next_after(moment: datetime, cron: str, timezone: str) -> datetime:
    start = moment.astimezone(_zone(timezone))
    try:
        if len(cron.split()) != 5:  # A sixth would be seconds, which no sweep could keep to.
            raise CronSimError("It needs five fields")
        # In the hour that the clocks repeat, cronsim can begin with a time that has passed.
        return next(due for each in CronSim(cron, start) if (due := each.astimezone(UTC)) > moment)
    except (CronSimError, ValueError) as error:
        raise HubError(422, "invalid", f"`cron` cannot be {cron!r}: {error}.", _HOW) from None
    except StopIteration:
        raise HubError(422, "invalid", f"`cron` {cron!r} would never fire.", _HOW) from None


def _zone(name: str) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = {each.lower(): each for each in zoneinfo.available_timezones()}
        near = difflib.get_close_matches(name.lower(), known, 1)
        hint = f"Did you mean {known[near[0]]}?" if near else "Name one such as Europe/Berlin."
        raise HubError(422, "invalid", f"There is no `timezone` {name!r}.", hint) from None
