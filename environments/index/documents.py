"""The index's pages, as PEP 691's JSON or PEP 503's HTML."""

from datetime import UTC
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from packaging.version import Version

from environments.models import Distribution
from rollyard import HubError

API_VERSION = "1.1"
JSON = "application/vnd.pypi.simple.v1+json"
HTML = "application/vnd.pypi.simple.v1+html"
# What a client may ask for, and what it then gets. The first is the default.
_TYPES = {
    "text/html": "text/html",
    JSON: JSON,
    HTML: HTML,
    JSON.replace("v1", "latest"): JSON,
    HTML.replace("v1", "latest"): HTML,
}


def projects(request: HttpRequest, owner: str, names: list[str]) -> HttpResponse:
    document = {"projects": [{"name": name} for name in names]}
    return _respond(request, "index/projects.html", document, owner)


def project(request: HttpRequest, name: str, files: list[Distribution]) -> HttpResponse:
    files = sorted(files, key=lambda file: (Version(file.release.version), file.filename))
    document = {
        "name": name,
        "versions": list(dict.fromkeys(file.release.version for file in files)),
        "files": [_described(file) for file in files],
    }
    return _respond(request, "index/project.html", document, name)


def _described(file: Distribution) -> dict[str, Any]:
    return {
        "filename": file.filename,
        # Relative, so that a client sends it the credentials that it used for this page.
        "url": f"../../files/{file.filename}",
        "hashes": {"sha256": file.sha256},
        "size": file.size,
        "upload-time": f"{file.created_at.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
        "requires-python": file.requires_python or None,
        "core-metadata": file.is_wheel and {"sha256": file.metadata_sha256},
        "yanked": bool(file.release.yanked_at) and file.release.yank_reason,
    }


def _respond(
    request: HttpRequest, template: str, document: dict[str, Any], title: str
) -> HttpResponse:
    wanted = request.get_preferred_type(list(_TYPES))
    if wanted is None:
        raise HubError(406, "not_acceptable", f"The index is served as text/html or {JSON}.")
    if _TYPES[wanted] == JSON:
        return JsonResponse({"meta": {"api-version": API_VERSION}, **document}, content_type=JSON)
    # A template cannot name a key that has a hyphen.
    files = [
        {key.replace("-", "_"): value for key, value in file.items()}
        for file in document.get("files", [])
    ]
    context = document | {"files": files, "title": title, "api_version": API_VERSION}
    return render(request, template, context, f"{_TYPES[wanted]}; charset=utf-8")
