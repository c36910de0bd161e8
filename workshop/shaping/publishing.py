"""Publish the release that a run began from, with one round's function added to it."""

import tempfile

from django.conf import settings
from django.core.files import File
from packaging.version import Version

from accounts.models import Owner, User
from environments.models import Release
from environments.uploads import publishing, slots
from environments.uploads.slots import Slot
from nodes import connections
from rollyard import HubError
from workshop.models import Round, Run
from workshop.shaping import measurements, packing


def publish(
    user: User, run: Run, round: int | None = None, name: str = "", version: str = ""
) -> Release:
    """Asked again with no choices, it gives the release that it has made."""
    if run.kind != Run.Kind.SHAPING or not run.release:
        hint = "A run of its kind publishes its own result."
        raise HubError(409, "not_shaping", f"The {run} has no shaping function.", hint)
    is_plain = round is None and not (name or version)
    if is_plain and run.result and run.result.status != Release.Status.FAILED:
        return run.result
    chosen, slot = _chosen(run, round), _slot(user, run.release, name, version)
    author = f"Written by {run.model}" if run.model else "Probed"
    connections.give_back()
    with tempfile.TemporaryFile(dir=settings.SCRATCH_DIR) as file:
        packing.pack(run.release, slot, chosen.code, f"{author} in {chosen} of {run}.", file)
        file.seek(0)
        run.result = publishing.publish(
            user,
            File(file, "shaped.zip"),
            f"{slot.owner.name}/{slot.name}",
            slot.version,
            private=run.release.environment.private,
            authorship=run.authorship,
        )
    run.save(update_fields=["result"])
    return run.result


def _slot(user: User, source: Release, name: str, version: str) -> Slot:
    prefix, _, bare = name.strip().rpartition("/")
    owner = slots.writable_owner(user, prefix or source.environment.owner.name)
    bare = slots.valid_name(bare or source.environment.name)
    return Slot(owner, bare, slots.valid_version(version.strip() or next_version(owner, bare)))


def next_version(owner: Owner, name: str) -> str:
    taken = Release.objects.filter(environment__owner=owner, environment__name=name)
    highest = max(map(Version, taken.values_list("version", flat=True)), default=Version("0"))
    epoch = f"{highest.epoch}!" if highest.epoch else ""
    return f"{epoch}{highest.major}.{highest.minor + 1}.0"


def _chosen(run: Run, number: int | None) -> Round:
    trained = list(filter(measurements.is_trained, run.rounds.filter(arm="")))
    if number is None and run.job.is_open and "best" not in run.outcome:
        hint = "Wait for its last round, or name a round."
        raise HubError(409, "no_function", f"The {run} has yet to choose its best round.", hint)
    if best := measurements.best(each for each in trained if number in (None, each.number)):
        return best
    which = "No round" if number is None else f"No round {number}"
    listed = ", ".join(str(each.number) for each in trained)
    hint = f"These were: {listed}." if listed else "Its page says why. Start another run."
    raise HubError(409, "no_function", f"{which} of the {run} was probed to the end.", hint)
