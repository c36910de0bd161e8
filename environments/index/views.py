"""What pip and uv read."""

from collections.abc import AsyncIterator, Iterator
from typing import cast

from asgiref.sync import sync_to_async
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from accounts.models import Actor
from accounts.names import normalise
from environments.index import documents, listing
from environments.index.clients import absent, index_view
from environments.models import Distribution

BYTES = "application/octet-stream"


class Download(FileResponse):
    """Under ASGI, Django's own reads the whole file into memory before it sends any."""

    block_size = 256 * 1024

    async def __aiter__(self) -> AsyncIterator[bytes]:
        blocks = cast(Iterator[bytes], self.streaming_content)
        while block := await sync_to_async(lambda: next(blocks, b""))():
            yield block


@index_view
@require_safe
def projects(request: HttpRequest, actor: Actor, owner: str) -> HttpResponse:
    names = listing.projects(actor, normalise(owner))
    if not names and actor.is_anonymous:
        raise absent(actor)
    return documents.projects(request, owner, names)


@index_view
@require_safe
def project(request: HttpRequest, actor: Actor, owner: str, name: str) -> HttpResponse:
    if (owner, name) != (normalise(owner), normalise(name)):
        return redirect("index-project", normalise(owner), normalise(name), permanent=True)
    if files := listing.files(actor, owner, release__environment__name=name):
        return documents.project(request, name, files)
    if address := listing.upstream(actor, owner, name):
        return HttpResponseRedirect(address)
    raise absent(actor)


@index_view
@require_safe
def file(request: HttpRequest, actor: Actor, owner: str, filename: str) -> Download:
    content = _find(actor, owner, filename).file.open("rb")
    response = Download(content, as_attachment=True, filename=filename, content_type=BYTES)
    if request.method == "HEAD":
        response.streaming_content = []
    return response


@index_view
@require_safe
def metadata(request: HttpRequest, actor: Actor, owner: str, filename: str) -> HttpResponse:
    if not (found := _find(actor, owner, filename)).is_wheel:
        raise absent(actor)
    return HttpResponse(bytes(found.metadata), BYTES, headers={"Content-Disposition": "attachment"})


def _find(actor: Actor, owner: str, filename: str) -> Distribution:
    for found in listing.files(actor, normalise(owner), filename=filename):
        return found
    raise absent(actor)
