"""Probe a shaping function on a release, each time in a fresh sandbox.

What is wrong with the function comes back as a result's `problem`. Anything else that is wrong
raises `CannotProbe`. Each call's `check` is called many times a second, and may raise to stop it.
"""

from collections.abc import Callable, Iterator

import msgspec
from django.conf import settings
from msgspec import Struct

from environments.builds import hosting, provisioning
from environments.models import Release
from nodes import connections
from sandboxes import processes
from sandboxes.runner.wire import Json
from sandboxes.specs import Spec
from workshop.shaping.animations import Film, Frame, Reel
from workshop.shaping.shapes import (
    LONGEST_CODE,
    CannotProbe,
    Count,
    Description,
    DryRun,
    Episodes,
    Reward,
    Target,
    Text,
    Training,
)

# For the learner, and for the function's process.
EXTRA_MEMORY_MB = 512
_FIRST = Target()

Check = Callable[[], None]


class _Described(Struct, tag="description"):
    description: Description


class _Tried(Struct, tag="dry_run"):
    dry_run: DryRun


class _Ended(Struct, tag="episodes"):
    episodes: Episodes
    steps: Count


class _Problem(Struct, tag="problem"):
    detail: Text


class _Refusal(Struct, tag="refusal"):
    detail: Text


class _End(Struct, tag="end"):
    cpu_seconds: Reward


_Record = _Described | _Tried | _Ended | _Problem | _Refusal | _End | Frame | Film
_decoder = msgspec.json.Decoder(_Record)


def variant_of(release: Release, target: Target = _FIRST) -> str:
    """Raises `CannotProbe` for all that can be told without a sandbox."""
    if release.manifest.format != "gymnasium":
        format = release.manifest.format
        raise CannotProbe(f"Only a Gymnasium release can be probed, and this one is {format}.")
    if not (release.build and (names := [variant.name for variant in release.variants])):
        raise CannotProbe("The release has not been built.")
    if "train" in release.manifest.tasks.held_out:
        raise CannotProbe("A probe plays the train split, which this release holds out.")
    name = target.variant.lower().replace("/", "-") or names[0]
    if name not in names:
        raise CannotProbe(f"It has no variant {target.variant!r}. It has {', '.join(names[:20])}.")
    return name


def describe(release: Release, target: Target = _FIRST, check: Check = lambda: None) -> Description:
    for record in _ask(release, target, {"do": "describe"}, check):
        if isinstance(record, _Described):
            return record.description
    raise CannotProbe("The probe ended without a description.")


def dry_run(
    release: Release, code: str, target: Target = _FIRST, check: Check = lambda: None
) -> DryRun:
    if problem := _objection_to(code):
        return DryRun(problem)
    for record in _ask(release, target, {"do": "dry_run", "code": code, "seed": 0}, check):
        if isinstance(record, _Tried):
            return record.dry_run
    raise CannotProbe("The dry run ended without a result.")


def train(
    release: Release,
    code: str | None,
    episodes: int,
    seed: int,
    target: Target = _FIRST,
    check: Check = lambda: None,
    *,
    progress: Callable[[Episodes], None] = lambda so_far: None,
    animate: bool = True,
) -> Training:
    """From scratch, so a longer run begins as a shorter one with its seed does.

    With None for `code` it is unshaped. A function that the release itself has is left out.
    `progress` is called after each 1,024 steps.
    """
    if problem := _objection_to(code or ""):
        return Training(problem)
    request = {"do": "train", "code": code, "episodes": episodes, "seed": seed % 2**64}
    training, reel = Training(), Reel()
    for record in _ask(release, target, request | {"animate": animate}, check):
        match record:
            case _Ended() if len(training.episodes) + len(record.episodes) <= episodes:
                training.episodes.extend(record.episodes)
                training.steps = record.steps
                progress(training.episodes)
            case _Problem():
                training.problem = record.detail
            case Frame():
                reel.add(record)
            case Film():
                training.animation = reel.animation(record)
            case _End() if training.problem or len(training.episodes) == episodes:
                training.cpu_seconds = record.cpu_seconds
                return training
    raise CannotProbe(f"The probe ended after {len(training.episodes):,} of its episodes.")


def _objection_to(code: str) -> str:
    try:
        size = len(code.encode())
    except UnicodeError:
        return "The shaping function is not valid text."
    if size > LONGEST_CODE:
        return f"The shaping function has {size:,} bytes, and the limit is {LONGEST_CODE:,}."
    return ""


def _ask(release: Release, target: Target, request: Json, check: Check) -> Iterator[_Record]:
    spec = _sandbox(release, target, request)
    try:
        provisioning.provide(release)
        connections.give_back()
        for line in processes.run(spec, settings.PROBE_SECONDS, check=check):
            record = _decoder.decode(line)
            if isinstance(record, _Refusal):
                raise CannotProbe(record.detail)
            yield record
    except processes.SandboxFailed as failure:
        cause = str(failure).rpartition("\n")[2].replace("\0", "")
        raise CannotProbe(f"The probe failed. {cause}") from failure
    except (msgspec.DecodeError, RecursionError) as error:
        raise CannotProbe(f"The probe's report is malformed: {error}") from None


def _sandbox(release: Release, target: Target, request: Json) -> Spec:
    manifest = release.manifest
    rewards = manifest.verifier.own_range
    arena = {
        "variant": variant_of(release, target),
        "max_steps": manifest.harness.max_steps,
        "success_at": rewards[1] if rewards else None,
        "hide_event_text": target.hide_event_text,
    }
    spec = hosting.sandbox(release, serve=False)
    orders = spec.orders
    orders.mode, orders.memory_mb = "shape", settings.EPISODE_MEMORY_MB + EXTRA_MEMORY_MB
    orders.options["probe"] = request | {"arena": arena}
    orders.salts = {}  # So held-out seeds cannot even be worked out there.
    return spec
