"""What a release holds, and how that differs from another's."""

import msgspec
from django.http import StreamingHttpResponse
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from environments import downloads, lookup
from environments.contents import comparing, files, packs
from environments.lookup import Reference


@api_view(["GET"])
@permission_classes([AllowAny])
def archive(request: Request, owner: str, name: str) -> StreamingHttpResponse:
    reference = Reference.parse(f"{owner}/{name}")
    # A writer may want the files of a build that failed.
    find = lookup.find_release if reference.version else lookup.find_ready_release
    release = find(request.user, reference)
    folder = files.open_pack(request.user, release).folder
    filename = f"{release.environment.name}-{release.version}.zip"
    size = (folder / packs.ZIP).stat().st_size
    response = downloads.attachment(packs.whole(folder), size, filename)
    response["X-Rollyard-Release"], response["X-Rollyard-Digest"] = str(release), release.digest
    return response


@api_view(["GET"])
@permission_classes([AllowAny])
def diff(request: Request, owner: str, name: str) -> Response:
    before, after = (request.query_params.get(end, "") for end in ("from", "to"))
    pair = comparing.find_pair(request.user, Reference.parse(f"{owner}/{name}"), before, after)
    return Response(msgspec.to_builtins(comparing.compare(request.user, *pair)))
