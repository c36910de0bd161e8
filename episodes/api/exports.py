from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from django.http import StreamingHttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts.parsing import parse
from environments import downloads
from episodes.exports import reading, streaming
from episodes.quarantine import counts
from episodes.showing.filters import EpisodeFilter
from rollyard import HubError

Format = TypeVar("Format")


class ExportQuery(serializers.Serializer[None]):
    include_held_out = serializers.BooleanField(default=False)
    include_quarantined = serializers.BooleanField(default=False)
    skip_expired = serializers.BooleanField(default=False)
    receipt = serializers.BooleanField(default=False)


class AnyAccept(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """The address names the format, whatever `Accept` says."""
        return super().perform_content_negotiation(request, force=True)


class Export(AnyAccept):
    def get(self, request: Request, extension: str) -> StreamingHttpResponse:
        format = format_named(extension, streaming.FORMATS)
        query = parse(ExportQuery, request.query_params)
        filters = EpisodeFilter(request.query_params)
        selection = filters.selection(request.user)
        reading.require_known(request.user, filters.cleaned_data)
        left_out = counts.NONE
        if format.records is reading.trajectories:
            selection = reading.downloadable(selection, held_out=query["include_held_out"])
            if not query["include_quarantined"]:
                selection, left_out = reading.without_quarantined(selection)
        pieces = streaming.pieces(
            format, selection, receipt=query["receipt"], skip_expired=query["skip_expired"]
        )
        return download(pieces, f"episodes.{extension}", format.content_type, left_out)


def format_named(extension: str, formats: Mapping[str, Format]) -> Format:
    if extension not in formats:
        hint = f"The formats are {', '.join(formats)}."
        raise HubError(404, "not_found", f"There is no format {extension[:100]!r}.", hint)
    return formats[extension]


def download(
    pieces: Iterable[bytes], name: str, content_type: str, left_out: counts.LeftOut
) -> StreamingHttpResponse:
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Rollyard-Left-Out": ", ".join(f"{why}={count}" for why, count in left_out.items()),
    }
    return StreamingHttpResponse(downloads.paced(pieces), content_type, headers=headers)
