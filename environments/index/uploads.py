"""What twine and `uv publish` send. The form is only ever compared with the file."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, QueryDict
from django.views.decorators.http import require_POST

from accounts.models import Actor, User
from environments.index.clients import TEXT, index_view, unauthenticated
from environments.uploads import metadata, packages, slots
from environments.uploads.metadata import Label
from environments.uploads.publishing import Publication
from environments.uploads.slots import Slot
from rollyard import HubError

_DIGESTS: dict[str, Callable[[], Any]] = {
    "sha256_digest": hashlib.sha256,
    "blake2_256_digest": partial(hashlib.blake2b, digest_size=32),
    "md5_digest": partial(hashlib.md5, usedforsecurity=False),
}


@index_view
@require_POST
def upload(request: HttpRequest, actor: Actor, owner: str) -> HttpResponse:
    if not isinstance(actor, User):
        raise unauthenticated()
    writable = slots.writable_owner(actor, owner)
    file, label = _file(request)
    slot = Slot(writable, slots.valid_name(label.name), slots.valid_version(str(label.version)))
    package = packages.read(file, label)
    release = Publication(actor, package, slot).carry_out()
    warnings = package.metadata.warnings if package.metadata else []
    lines = [f"{release} has {label.filename}.", *(f"Warning: {line}" for line in warnings)]
    return HttpResponse("".join(f"{line}\n" for line in lines), TEXT)


def _file(request: HttpRequest) -> tuple[UploadedFile, Label]:
    form, files = request.POST, request.FILES.getlist("content")
    if form.get(":action") != "file_upload" or len(files) != 1:
        detail = "An upload is a multipart form, with :action file_upload and one file as content."
        raise HubError(400, "malformed", detail)
    label = metadata.label(files[0].name or "")
    name, version = form.get("name", label.name), form.get("version", str(label.version))
    metadata.require_match(label, name, version, "the form")
    _compare_digests(form, files[0])
    return files[0], label


def _compare_digests(form: QueryDict, file: UploadedFile) -> None:
    for field, algorithm in _DIGESTS.items():
        if form.get(field) and form.get(field, "").lower() != packages.digest_of(file, algorithm()):
            detail = f"The file that arrived does not have the form's {field}."
            raise HubError(400, "bad_digest", detail, "Upload it again.")
