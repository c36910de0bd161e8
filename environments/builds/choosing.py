"""Choose a release's Python: the hub's own where that will do, else one that fits."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from environments.builds import interpreters, pythons, requirements
from environments.builds.interpreters import OWN, Interpreter
from environments.builds.pythons import NoPython
from environments.manifest import python_range
from environments.models import Release
from jobs.leases import Lease
from jobs.lifecycle import JobFailed
from sandboxes.processes import SandboxFailed

MOST_TRIES = 4
_UNSATISFIED = re.compile(r"(?:does not satisfy|requires) Python ?(>=?3[\d.]*\d)")
_WHEELS_FOR = re.compile(r"we only found wheels for .*? Python (?:ABI|implementation) tags?: (.*)")


class Need(NamedTuple):
    versions: SpecifierSet
    source: str


class Choice:
    """With an image there is nothing to choose, and its Python is only checked."""

    def __init__(self, release: Release, image: Interpreter | None, lease: Lease) -> None:
        self.release, self.image, self.lease = release, image, lease
        self.python = image or OWN
        self.needs: list[Need] = []
        # Why the package's own wish was not met, which may explain a later failure.
        self.warning = ""

    def make(self) -> None:
        manifest = self.release.manifest
        if manifest.python:
            self.needs.append(Need(python_range(manifest.python), "the release"))
        declared = requirements.python(self.release.folder / "app", manifest)
        try:
            self._meet(*([Need(declared, "its requires-python")] if declared else []))
        except NoPython as missing:
            # An ORS package is run and not installed, and many ask for more than they use.
            if not declared or manifest.format != "ors":
                raise
            self._meet()
            self.warning = str(missing)
            self.lease.log(f"Warning: {missing}\nTrying {self.python.version} all the same.")

    def resolve(self, lock: Callable[[Interpreter], str]) -> str:
        """Move to a newer Python for as long as that is what the dependencies lack."""
        for _ in range(MOST_TRIES):
            try:
                return lock(self.python)
            except SandboxFailed as failure:
                if not (newer := _newer_needed(str(failure), self.python.version)):
                    raise
                try:
                    self._meet(Need(newer, "a dependency"))
                except NoPython as missing:
                    raise NoPython(f"{failure}\n\n{missing}") from None
        return lock(self.python)

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except JobFailed as failure:
            raise type(failure)(f"{failure}\n\n{self.warning}".strip()) from None

    def _meet(self, *more: Need) -> None:
        needs = [*self.needs, *more]
        wanted = SpecifierSet(",".join(str(need.versions) for need in needs))
        if not wanted.contains(self.python.version, prereleases=True):
            asked = " and ".join(f"{need.versions} (for {need.source})" for need in needs)
            self.python = self._find(wanted, f"It needs Python {asked}")
            self.lease.log(f"It needs Python {asked}. Using {self.python.version}.")
        self.needs = needs

    def _find(self, wanted: SpecifierSet, it_needs: str) -> Interpreter:
        if self.image:
            raise NoPython(
                f"{it_needs}, and its image has {self.image.version}. In Docker the image's Python "
                'is the only one. Name another in the manifest, as in image = "python:3.13-slim".'
            )
        here = pythons.installed()
        fitting = next((python for python in here if python.version in wanted), None)
        try:
            found = fitting or pythons.download(wanted, self.lease.log, self.lease.check)
        except NoPython as reason:
            versions = sorted({OWN.version, *(python.version for python in here)})
            raise NoPython(
                f"{it_needs}, and this machine has {', '.join(map(str, versions))}. {reason}\n"
                "The hub's operator can install one (3.11 or later) with uv, pyenv or conda."
            ) from None
        return interpreters.adopt(found)


def _newer_needed(failure: str, current: Version) -> SpecifierSet | None:
    """The least that uv's explanation asks for. Other releases of a package may ask for more."""
    bounds = _UNSATISFIED.findall(failure)
    for tags in _WHEELS_FOR.findall(failure):
        bounds += [f">=3.{minor}" for minor in re.findall(r"`cp3(\d+)`", tags)]
    try:
        unmet = [bound for bound in bounds if current not in SpecifierSet(bound)]
        return SpecifierSet(min(unmet, key=lambda bound: Version(bound.lstrip(">="))))
    except ValueError:  # There is none, or a package's own build step printed nonsense.
        return None
