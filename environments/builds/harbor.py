"""What a Harbor release's build adds: an image for each task, and a trial of each task in it."""

import contextlib
import functools
import os
from collections.abc import Iterator

import docker
import msgspec
from django.db import transaction

from environments import outages
from environments.manifest import BadManifest
from environments.models import Release, Workstation
from environments.uploads import storage
from jobs.leases import Lease
from sandboxes import images
from sandboxes.backends.docker import workstation_plan
from sandboxes.containers import lookup, reaping
from sandboxes.containers.workstations import container, wishes
from sandboxes.models import Image
from sandboxes.processes import SandboxFailed
from sandboxes.runner.faults import Mistake
from sandboxes.runner.formats.frameworks.base import Unfit
from sandboxes.runner.formats.frameworks.harbor import datasets, rehearsing
from sandboxes.runner.formats.frameworks.harbor.settings import DOCKERFILE, Setting
from sandboxes.runner.formats.frameworks.harbor.tasks import Task
from sandboxes.runner.wire import Json

LOGGED_LINES = 40


def prepare(release: Release, lease: Lease) -> None:
    manifest = release.manifest
    with _refusals():
        dataset = datasets.read(release.folder / "app", manifest.entry, manifest.arguments)
    with lookup.client() as client:
        stations = _Workstations(release, lease, client)
        reasons = {}
        for number, task in enumerate(dataset.tasks.values(), 1):
            lease.log(f"Task {number} of {len(dataset.tasks)}: {task.name}")
            if reason := stations.prepare(task, dataset):
                reasons[task.name] = reason
    with _refusals():
        datasets.refuse(reasons)
    stations.keep()


class _Workstations:
    def __init__(self, release: Release, lease: Lease, client: docker.APIClient) -> None:
        self.release, self.lease, self.client = release, lease, client
        self.made: dict[str, Workstation] = {}
        self.running: dict[int, container.Workstation] = {}
        self.counted = set(storage.images(release.environment.owner).values_list("id", flat=True))
        self.new_bytes = 0

    def prepare(self, task: Task, dataset: datasets.Dataset) -> str | None:
        """Gives the reason why it cannot be hosted, if there is one."""
        try:
            for setting in task.settings:
                if setting.name not in self.made:
                    self._make(setting)
            if dataset.check:
                self._rehearse(task, dataset.reward)
        except SandboxFailed as failure:
            return f"Its image could not be made. {str(failure).splitlines()[-1]}"
        except Mistake as mistake:
            for line in mistake.evidence.splitlines()[-LOGGED_LINES:]:
                self.lease.log(line[:1000])
            return str(mistake)
        except container.Broken as breakage:
            return f"Its container failed. {breakage}"
        except Unfit as unfit:
            return str(unfit)
        except container.Lost:
            raise SandboxFailed("A task's container was killed from outside.") from None
        return None

    def keep(self) -> None:
        for image in {made.image for made in self.made.values() if not made.image.file}:
            self.lease.check()
            outages.outlast(functools.partial(images.store, image), self.lease)
        with transaction.atomic():
            self.release.workstations.all().delete()  # Those of an earlier attempt.
            Workstation.objects.bulk_create(self.made.values())

    def _make(self, setting: Setting) -> None:
        log, check = self.lease.log, self.lease.check
        if setting.image:
            found = images.obtain(setting.image, log, check)
        else:
            found = images.build(setting.context / DOCKERFILE, log, check)
        image, _ = Image.objects.get_or_create(id=found.id, defaults={"size": found.size})
        if not (image.is_common or image.id in self.counted):
            self.counted.add(image.id)
            self.new_bytes += image.size
            storage.require_room(self.release.environment.owner, self.new_bytes)
        self.made[setting.name] = Workstation(release=self.release, name=setting.name, image=image)

    def _rehearse(self, task: Task, reward_key: str) -> None:
        try:
            rehearsal = rehearsing.rehearse(task, reward_key, self._run_errand)
        finally:
            while self.running:
                self.running.popitem()[1].close()
        self.lease.log(rehearsal.verdict)
        for setting in task.settings:
            self.made[setting.name].findings = rehearsal.findings

    def _run_errand(self, kind: str, slot: int, request: Json) -> Json:
        """As a gateway and a keeper do between them for an episode."""
        self.lease.check()
        if kind == "use":
            self.running[slot].weigh()
            return self.running[slot].do(**request)
        if slot in self.running:
            self.running.pop(slot).close()
        if kind == "open":
            self._open(slot, msgspec.convert(request, wishes.Wish))
        return {}

    def _open(self, slot: int, wish: wishes.Wish) -> None:
        plan = workstation_plan(wishes.spec(wish, self.made[wish.workstation].image_id))
        plan.labels[reaping.KEEPER] = reaping.mark(os.getpid())
        for shortfall in wishes.shortfalls(wish):
            self.lease.log(shortfall)
        self.running[slot] = opened = container.Workstation(self.client, plan)
        opened.create("")
        opened.start()


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except Unfit as unfit:
        raise BadManifest(str(unfit)) from None
