"""The Files tab, and the bytes of one file."""

from pathlib import PurePosixPath
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import get_conditional_response
from django.views.decorators.http import require_safe

from environments import downloads
from environments.contents import files, packs
from environments.contents.files import Pack
from environments.views import frame

CHILDREN_A_PAGE = 200


@require_safe
def browse(request: HttpRequest, owner: str, name: str, path: str = "") -> HttpResponse:
    release = frame.release_or_404(request, owner, name)
    shown = frame.context(request, release, "files")
    if not release.is_open_to(request.user):
        return render(request, "environments/files_closed.html", shown, status=403)
    pack = files.open_pack(request.user, release)
    shown |= {"path": path, "trail": _trail(path)}
    if entry := pack.entries.get(path):
        shown |= {"entry": entry, "preview": files.preview(pack, entry)}
        return render(request, "environments/file.html", shown)
    shown |= _folder(pack, path, request.GET.get("page"))
    return render(request, "environments/folder.html", shown, status=200 if shown["page"] else 404)


@require_safe
def raw(request: HttpRequest, owner: str, name: str, path: str) -> HttpResponseBase:
    pack = files.open_pack(request.user, frame.release_or_404(request, owner, name))
    entry = files.find(pack, path)
    chunks = packs.chunks(pack.folder, entry)
    return downloads.attachment(chunks, entry.size, PurePosixPath(path).name)


@require_safe
def image(request: HttpRequest, owner: str, name: str, path: str) -> HttpResponseBase:
    pack = files.open_pack(request.user, frame.release_or_404(request, owner, name))
    entry = files.find(pack, path)
    if (content_type := files.image_type(pack, entry)) is None:
        raise Http404
    response = downloads.inline(packs.chunks(pack.folder, entry), entry.size, content_type)
    response["ETag"] = f'"{entry.sha256}"'
    return get_conditional_response(request, response["ETag"]) or response


def _folder(pack: Pack, path: str, page: str | None) -> dict[str, Any]:
    children = files.children(pack, path)
    return {
        "page": Paginator(children, CHILDREN_A_PAGE).get_page(page),
        "file_count": sum(child.files for child in children),
        "size": sum(child.size for child in children),
    }


def _trail(path: str) -> list[tuple[str, str]]:
    """Each name in the path, with the path up to it."""
    names = [name for name in path[:1000].split("/") if name]
    return [(name, "/".join(names[: depth + 1])) for depth, name in enumerate(names)]
