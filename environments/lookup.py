"""From what a caller typed to a release, a variant and a split, or to an error that helps."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple, Self
from uuid import UUID

from packaging.utils import canonicalize_version

from accounts import access
from accounts.models import Actor, Role
from accounts.names import normalise
from environments import yanking
from environments.models import Environment, Release
from environments.variants import Split, Variant
from rollyard import HubError


class Reference(NamedTuple):
    owner: str
    name: str
    version: str = ""

    @classmethod
    def parse(cls, text: str, default_owner: str = "") -> Self:
        """Read `owner/name` or `owner/name@version`. A bare name is the caller's own."""
        path, _, version = text[:300].replace("\0", "").partition("@")
        owner, _, name = path.rpartition("/")
        return cls(normalise(owner) or default_owner, normalise(name), version)

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}" + (f"@{self.version}" if self.version else "")


class Admission(NamedTuple):
    """What a name means today, to a caller who may play it."""

    release_id: UUID
    ciphertexts: dict[str, str]


def find_environment(actor: Actor, reference: Reference) -> Environment:
    visible = Environment.objects.visible_to(actor)
    named = visible.filter(owner__name=reference.owner, name=reference.name)
    if environment := named.select_related("owner").first():
        return environment
    others = visible.filter(has_been_ready=True).values_list("owner__name", "name")[:1000]
    wanted = str(reference._replace(version=""))
    hint = _did_you_mean(wanted, map("/".join, others)) or "An environment is named owner/name."
    raise HubError(404, "unknown_environment", f"There is no environment {wanted!r}.", hint)


def find_writable(actor: Actor, reference: Reference) -> Environment:
    environment = find_environment(actor, reference)
    access.require_role(actor, environment.owner, Role.WRITER)
    return environment


def find_release(actor: Actor, reference: Reference) -> Release:
    """The release in any state. Without a version, the newest that is ready."""
    environment = find_environment(actor, reference)
    releases = environment.releases.visible_to(actor)
    if reference.version:
        named = releases.filter(canonical_version=canonicalize_version(reference.version))
    else:
        named = releases.filter(id=environment.latest_id) if environment.latest_id else releases
    if release := named.select_related("build").first():
        return release
    versions = ", ".join(releases.values_list("version", flat=True)[:20])
    hint = f"Its versions are {versions}." if versions else "None of its builds has succeeded."
    raise HubError(404, "unknown_release", f"There is no release {str(reference)!r}.", hint)


def find_ready_release(actor: Actor, reference: Reference) -> Release:
    release = find_release(actor, reference)
    has_no_default = not reference.version and not release.environment.latest_id
    if has_no_default and (held := yanking.waiting(release.environment)):
        hint = f"Name the version, or read its report at {held.get_audit_url()}."
        raise HubError(409, "held_back", str(yanking.why_held_back(held)), hint)
    if release.yanked_at and not reference.version:
        detail = f"{release} was yanked, and no other is ready: {release.yank_reason}"
        raise HubError(409, "yanked", detail, "To play it anyway, name its version.")
    require_ready(release)
    return release


def require_ready(release: Release) -> None:
    if release.status == Release.Status.LIBRARY:
        raise HubError(409, "not_ready", f"{release} holds no environment.", "pip can install it.")
    if release.status != Release.Status.READY:
        state = "is still being built" if release.job.is_open else "failed to build"
        hint = f"Its log is at {release.get_absolute_url()}."
        raise HubError(409, "not_ready", f"{release} {state}.", hint)


def find_admission(actor: Actor, reference: Reference) -> Admission:
    """As `find_ready_release`, with one light query when all is well."""
    if not reference.version:
        visible = Environment.objects.visible_to(actor)
        named = visible.filter(owner__name=reference.owner, name=reference.name)
        rows = list(named.values_list("latest", "secrets__name", "secrets__ciphertext"))
        if rows and (latest := rows[0][0]):
            return Admission(latest, {name: ciphertext for _, name, ciphertext in rows if name})
    release = find_ready_release(actor, reference)
    return Admission(
        release.id, dict(release.environment.secrets.values_list("name", "ciphertext"))
    )


def find_variant(release: Release, name: str | None) -> Variant:
    for variant in release.variants:
        if not name or variant.name == name.lower():
            return variant
    names = ", ".join(variant.name for variant in release.variants)
    detail = f"{release} has no variant {str(name)[:100]!r}. It has {names}."
    raise HubError(404, "unknown_variant", detail, "Name one of those, or none for the first.")


def find_split(variant: Variant, name: str) -> Split:
    for split in variant.splits:
        if split.name == name:
            return split
    names = [split.name for split in variant.splits]
    detail = f"Invalid split {name[:100]!r}. The splits are {', '.join(names)}."
    hint = _did_you_mean(name[:100], names) or "Name one of those."
    raise HubError(400, "invalid_split", detail, hint)


def find_index(split: Split, index: int) -> int:
    """The index counted from the start. As in Python, -1 is the last."""
    if -split.count <= index < split.count:
        return index % split.count
    detail = f"Invalid index {index}. The split {split.name!r} has {split.count} tasks, from 0."
    hint = f"Give one from 0 to {split.count - 1}." if split.count else "Choose another split."
    raise HubError(400, "invalid_index", detail, hint)


def _did_you_mean(wanted: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(wanted, list(known), n=1, cutoff=0.7)
    return f"Did you mean {nearest[0]}?" if nearest else ""
