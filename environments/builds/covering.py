"""Each release hides only what its own manifest says. One forgotten flag must not undo the last."""

from environments import answers, outages, taskfiles, yanking
from environments.copies import fetching
from environments.manifest import BadManifest
from environments.models import Release
from jobs.leases import Lease

SAMPLE = range(100)


def check(release: Release, lease: Lease) -> None:
    if (last := yanking.last_built(release.environment)) is None:
        return
    before, now = last.manifest.tasks, release.manifest.tasks
    splits = {split.name for variant in release.variants for split in variant.splits}
    fields = [name for name in before.private if name not in now.private and _has(release, name)]
    opened = [name for name in before.held_out if name not in now.held_out and name in splits]
    if uncovered := [name for name in fields + opened if name not in now.public]:
        outages.outlast(lambda: release.task_file.delete(save=False), lease)
        outages.outlast(lambda: release.downloads.delete(save=False), lease)
        raise BadManifest(
            f"Version {last.version} hides {', '.join(map(repr, uncovered))}, and this one would "
            "not. Name each again in tasks.private or tasks.held_out (--private-column, "
            "--held-out), or in tasks.public to show it (--public-column, --public-split)."
        )
    if release.manifest.has_answers and not last.manifest.has_answers:
        lease.log(f"Warning: {last.version} hides nothing, and its files and tasks stay open.")


def _has(release: Release, field: str) -> bool:
    """A task that is made by index may have any field."""
    path = fetching.task_file(release)
    return any(
        split.made
        or any(
            answers.has_field(task, field)
            for task in taskfiles.read(path, variant.name, split.name, SAMPLE)
        )
        for variant in release.variants
        for split in variant.splits
    )
