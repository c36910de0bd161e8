"""A recording's images in the hub's storage, each once, under its SHA-256."""

from collections.abc import Iterable
from uuid import UUID

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from environments import folders, outages
from inference.engine import images
from recordings.models import Image, Recording

FOLDER = "recordings"


def keep(recording: UUID, shown: Iterable[images.Image]) -> bool:
    """False if the recording takes no more."""
    wanted = {image.sha256: image for image in shown}
    if not wanted:
        return True
    kept = {*Image.objects.filter(recording=recording).values_list("sha256", flat=True)}
    return all(_store(recording, image) for sha256, image in wanted.items() if sha256 not in kept)


def discard(recording: UUID) -> None:
    """Of one that has expired. The rows go last, so that a sweep that is cut short goes on."""
    folders.remove(f"{FOLDER}/{recording.hex}")
    Image.objects.filter(recording=recording).delete()


def _store(recording: UUID, image: images.Image) -> bool:
    name = f"{FOLDER}/{recording.hex}/{image.sha256}"
    with outages.full_disk_reported():
        name = default_storage.save(name, ContentFile(image.content))
    with transaction.atomic():
        taking = Recording.objects.filter(id=recording, closed_at=None, expired_at=None)
        is_open, is_new = bool(taking.update(used_at=timezone.now())), False
        if is_open:
            fields = {"file": name, "media_type": image.media_type}
            row, is_new = Image.objects.get_or_create(
                recording_id=recording, sha256=image.sha256, defaults=fields
            )
    # Another gateway came first. A bucket may have given both the same name.
    if not is_new and not (is_open and row.file.name == name):
        default_storage.delete(name)
    return is_open
