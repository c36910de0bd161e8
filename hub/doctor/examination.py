"""Run every check, on a machine that may have no hub and no working service."""

import contextlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
from django.conf import settings
from django.db import connection

from hub.commands.base import load_django
from hub.doctor import machine
from hub.doctor.findings import Finding, masked

# What the settings read from a data folder.
KEPT = ("hub.sqlite", "node-identity", "secret-key")


class Check(NamedTuple):
    name: str
    # None, where it does not apply.
    run: Callable[[], Finding | None]
    after: str = ""


def examine(folder: Path, **options: object) -> Iterator[tuple[str, Finding]]:
    logging.disable()  # A library's warning would go unmasked.
    passed = set[str]()
    with _stand_in_for(folder) as stand_in:
        yield from _run(_first_checks(folder, data=stand_in, **options), passed)
        if "settings" in passed:
            with contextlib.closing(connection):
                yield from _run(_checks(), passed)


def _first_checks(folder: Path, **options: object) -> list[Check]:
    return [
        Check("python", machine.python),
        Check("data folder", partial(machine.data_folder, folder)),
        Check("disk", partial(machine.disk, folder)),
        Check("settings", partial(_load_settings, **options)),
    ]


def _checks() -> list[Check]:
    from hub.doctor import backing, devices, exposure, isolation, packages, peers

    of_postgresql = [
        Check("durability", backing.durability, after="database"),
        Check("connections", backing.connections, after="database"),
        Check("clock", backing.clock, after="database"),
    ]
    return [
        Check("open files", machine.open_files),
        Check("sandbox", isolation.sandbox),
        Check("memory limit", isolation.memory_limit),
        Check("docker", isolation.docker_engine),
        Check("package index", packages.package_index),
        Check("training", devices.training),
        Check("database", backing.database),
        Check("migrations", backing.migrations, after="database"),
        *(of_postgresql if settings.SHARED_DATABASE else []),
        Check("broker", backing.broker),
        Check("bucket", backing.bucket),
        Check("joining", peers.fit, after="migrations"),
        Check("nodes", peers.nodes, after="migrations"),
        Check("gateways", peers.gateways, after="migrations"),
        Check("address", exposure.address),
        Check("production", exposure.production),
    ]


def _run(checks: list[Check], passed: set[str]) -> Iterator[tuple[str, Finding]]:
    for check in checks:
        if check.after and check.after not in passed:
            yield check.name, Finding("skipped", f"It needs the {check.after}.")
        elif finding := _outcome(check):
            if finding.severity == "ok":
                passed.add(check.name)
            yield check.name, finding


def _outcome(check: Check) -> Finding | None:
    try:
        finding = check.run()
    except Exception as error:  # The other checks may say why.
        finding = Finding("blocking", f"It could not be checked: {type(error).__name__}: {error}")
    if finding is None:
        return None
    return finding._replace(detail=" ".join(masked(finding.detail, os.environ).split()))


def _load_settings(**options: object) -> Finding:
    try:
        load_django(**options)
    except click.ClickException as error:
        return Finding("blocking", error.message, "The other checks need them.")
    return Finding("ok", "They load.")


@contextlib.contextmanager
def _stand_in_for(folder: Path) -> Iterator[Path]:
    """Loading the settings fills a data folder, so they get one that is thrown away."""
    try:  # Where a Docker engine finds it, if it finds the real one.
        scratch = tempfile.TemporaryDirectory(dir=folder / "scratch")
    except OSError:
        scratch = tempfile.TemporaryDirectory()
    with scratch as stand_in:
        for name in KEPT:
            if os.access(folder / name, os.R_OK):
                Path(stand_in, name).symlink_to(folder / name)
        yield Path(stand_in)
