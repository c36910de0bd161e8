"""Turn an upload into a release that awaits its build. No author's code runs here."""

import contextlib
import copy
import hashlib
import secrets
import uuid
from functools import partial

import msgspec
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from packaging.utils import canonicalize_version

from accounts import access, activity
from accounts.models import Scope, User
from environments import sharing
from environments.models import Authorship, Environment, Release
from environments.outages import StorageUnavailable
from environments.uploads import metadata, packages, sealing, slots, storage
from environments.uploads.metadata import Metadata
from environments.uploads.packages import Package
from environments.uploads.sealing import Effect
from environments.uploads.slots import Slot
from jobs import lifecycle
from jobs.models import Job, storable
from nodes import connections
from rollyard import HubError

DEFAULT_VERSION = "0.1.0"


def publish(
    user: User,
    upload: "File[bytes]",
    name: str = "",
    version: str = "",
    private: bool = False,
    authorship: Authorship | None = None,
) -> Release:
    """The name may be `name`, `owner/name`, or `owner/` to keep the package's own."""
    access.require_scope(user, Scope.WRITE)
    prefix, _, bare = name.rpartition("/")
    owner = slots.writable_owner(user, prefix) if name else None  # Before the costly reading.
    connections.give_back()
    package = packages.read(upload)
    own_prefix, _, own_name = package.name.rpartition("/")
    slot = Slot(
        owner or slots.writable_owner(user, own_prefix),
        slots.valid_name(bare or own_name),
        slots.valid_version(version or package.manifest.version or DEFAULT_VERSION),
    )
    return Publication(user, package, slot, private, authorship).carry_out()


class Publication:
    def __init__(
        self,
        user: User,
        package: Package,
        slot: Slot,
        private: bool = False,
        authorship: Authorship | None = None,
    ) -> None:
        self.user, self.package, self.slot, self.authorship = user, package, slot, authorship
        described = package.metadata
        self.private = private or bool(described and described.is_private)
        # Under another name or version than its own, a wheel is an archive like any other.
        own = described and metadata.is_labelled(described.label, slot.name, slot.version)
        self.indexed = described if own else None
        self.label = self.indexed.label if self.indexed else None

    def carry_out(self) -> Release:
        try:
            self._admit()
            return self._store_and_commit()
        except HubError as refusal:
            raise self._after_closing_leak(refusal) from None

    def _admit(self) -> tuple[Effect, Release | None]:
        """Every check that can refuse. It runs before storing, and again under the lock."""
        if self.package.refusal:
            raise self.package.refusal
        if self.indexed:
            slots.require_index_name(self.slot)
        elif self.package.is_library:
            detail = "The upload holds no environment, so it can only go under its own name."
            raise HubError(400, "no_entry", detail, "Leave the name and the version out.")
        slots.limit_new_environments(self.user, self.slot)
        old = self.slot.release()
        effect = sealing.effect(old, self.package, self.label)
        if effect is not Effect.NOTHING:
            storage.require_room(self.slot.owner, self._bytes_needed(effect, old))
        return effect, old

    def _bytes_needed(self, effect: Effect, old: Release | None) -> int:
        if effect is Effect.ADD:
            return self.package.size
        if old and effect is Effect.RETRY:
            return old.size
        unpacked = 0 if self.package.is_library else self.package.contents.size
        return self.package.size + unpacked - (storage.freed_bytes(old) if old else 0)

    def _store_and_commit(self) -> Release:
        blob, is_named = store(self.package), False
        try:
            with transaction.atomic():
                effect, release = self._write_rows(blob)
                # Before the COMMIT, which may go through although its reply is lost.
                is_named = effect not in (Effect.NOTHING, Effect.RETRY)
        finally:
            if not is_named:
                with contextlib.suppress(StorageUnavailable):
                    default_storage.delete(blob)
        return release

    def _write_rows(self, blob: str) -> tuple[Effect, Release]:
        self.slot.owner.lock()
        effect, old = self._admit()
        environment = self._environment()
        if old and effect in (Effect.NOTHING, Effect.ADD):
            release = old
            release.environment = environment
        else:
            release = self._release(effect, old, environment, blob)
        if self.indexed and effect not in (Effect.NOTHING, Effect.RETRY):
            self._add_file(release, self.indexed, blob)
        if effect is Effect.CREATE and self.package.is_library:  # Others have yet to be built.
            activity.record(self.user, "published", release, self.slot.owner)
        elif self.label and effect in (Effect.ADD, Effect.REBUILD):
            filename = self.label.filename
            activity.record(self.user, "added a file to", release, self.slot.owner, filename)
        return effect, release

    def _environment(self) -> Environment:
        environment, _ = self.slot.owner.environments.get_or_create(
            name=self.slot.name, defaults={"private": self.private}
        )
        # Forgetting the flag later must not make it public.
        if self.private and not environment.private:
            sharing.set_private(self.user, environment, True)
        return environment

    def _release(
        self, effect: Effect, old: Release | None, environment: Environment, blob: str
    ) -> Release:
        if old and effect is Effect.RETRY:
            release = copy.copy(old)
            release.id, release.status = uuid.uuid4(), Release.Status.BUILDING
        else:
            if old and effect is Effect.REBUILD:
                rules = self.package.manifest.tasks
                rules.private, rules.held_out = sealing.joint_rules(old, self.package)
            release = drafted(self.user, self.package, self.slot.version, blob)
            release.authorship_data = msgspec.to_builtins(self.authorship)
        release.environment, release.job = environment, self._job(release)
        if old:
            _supersede(old, release)
        release.save(force_insert=True)
        return release

    def _job(self, release: Release) -> Job:
        if release.status == Release.Status.LIBRARY:
            job = lifecycle.record("build", self.user, self.slot.owner)
            job.append_log("It holds no environment, so it can be installed, not played.\n")
            return job
        job = lifecycle.submit("build", self.user, self.slot.owner)
        if self.package.metadata and not self.indexed:
            job.append_log("It is not in the index, having another name or version.\n")
        return job

    def _add_file(self, release: Release, described: Metadata, blob: str) -> None:
        served = described.content if described.label.is_wheel else b""
        release.distributions.create(
            filename=described.label.filename,
            tags=described.label.tags,
            sha256=self.package.sha256,
            size=self.package.size,
            file=blob,
            requires_python=described.requires_python,
            metadata=served,
            metadata_sha256=hashlib.sha256(served).hexdigest() if served else "",
            has_manifest=self.package.has_manifest,
            entry_sha256=self.package.entry_sha256,
            warnings=described.warnings,
            uploaded_by=self.user,
        )
        for warning in described.warnings:
            release.job.append_log(f"Warning: {warning}\n")

    def _after_closing_leak(self, refusal: HubError) -> HubError:
        """Refusing an sdist must not leave the wheel before it showing what the sdist hides."""
        old = self.slot.release()
        if old and self.label and sealing.is_exposed_by(old, self.package, self.label):
            sealing.quarantine(self.user, old)
            hint = f"{old} is now quarantined. {sealing.QUARANTINE}"
            return HubError(refusal.status, refusal.code, refusal.detail, hint)
        return refusal


def store(package: Package) -> str:
    """No two uploads share a blob, so the loser of a race can safely delete its own."""
    connections.give_back()
    return default_storage.save(f"archives/{package.sha256}.{secrets.token_hex(4)}", package.upload)


def drafted(user: User, package: Package, version: str, blob: str) -> Release:
    """Not saved, and with no environment or job yet."""
    manifest = package.manifest
    return Release(
        version=version,
        canonical_version=canonicalize_version(version),
        status=Release.Status.LIBRARY if package.is_library else Release.Status.BUILDING,
        published_by=user,
        digest=package.contents.digest,
        size=package.contents.size,
        archive=blob,
        archive_size=package.size,
        manifest_data=msgspec.to_builtins(manifest),
        readme=storable(package.readme),
        format=manifest.format,
        task_type=manifest.task_type,
        tags="".join(f" {tag} " for tag in manifest.tags),
        description=storable(manifest.description),
    )


def _supersede(old: Release, new: Release) -> None:
    """A new row has a new folder, in which no worker of the old build can be at work."""
    lifecycle.cancel(old.job)
    if old.distributions.update(release=new.id):
        new.yanked_at, new.yank_reason = old.yanked_at, old.yank_reason
    else:
        transaction.on_commit(partial(old.archive.delete, save=False), robust=True)
    old.delete()
