"""Where a grown table goes. Nobody has read it yet, so it is private, and undoes nobody's work."""

import itertools

from packaging.version import Version

from environments import yanking
from environments.models import Environment, Release, TaskFlag
from environments.uploads.publishing import DEFAULT_VERSION
from environments.uploads.slots import Slot
from workshop import candidates


def choose(base: Release) -> tuple[Environment, str]:
    """Call it with the owner locked, since the table may have changed during the run."""
    environment = Environment.objects.select_related("owner").get(id=base.environment_id)
    if environment.private and _is_newest(base, environment):
        return environment, _next_version(base, environment)
    name = f"{environment.name[: candidates.LONGEST_STEM].rstrip('-')}-grown"
    return candidates.new_environment(environment.owner, name), DEFAULT_VERSION


def carry_flags(base: Release, grown: Release) -> None:
    """Old tasks keep their places. A check's flags are left for the new release's audit."""
    flags = list(base.task_flags.filter(check_name=""))
    for flag in flags:
        flag.pk, flag.release, flag.variant = None, grown, grown.variants[0].name
    TaskFlag.objects.bulk_create(flags)


def _is_newest(base: Release, environment: Environment) -> bool:
    building = environment.releases.filter(status=Release.Status.BUILDING)
    is_followed = yanking.waiting(environment) or building.exists()
    return environment.latest_id == base.id and not is_followed


def _next_version(base: Release, environment: Environment) -> str:
    last = Version(base.version)
    start = f"{last.epoch}!" * bool(last.epoch) + f"{last.major}.{last.minor}"
    versions = (f"{start}.{micro}" for micro in itertools.count(last.micro + 1))
    return next(v for v in versions if not Slot(environment.owner, environment.name, v).release())
