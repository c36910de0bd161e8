from typing import Any

from django.http import StreamingHttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts.models import Actor
from accounts.parsing import parse
from environments import downloads, lookup
from environments.lookup import Reference
from episodes.exports import reading, streaming
from episodes.filters import EpisodeFilter
from episodes.quarantine import counts
from rollyard import HubError


class ExportQuery(serializers.Serializer[None]):
    include_held_out = serializers.BooleanField(default=False)
    include_quarantined = serializers.BooleanField(default=False)
    skip_expired = serializers.BooleanField(default=False)
    receipt = serializers.BooleanField(default=False)


class Export(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """The address names the format, whatever `Accept` says."""
        return super().perform_content_negotiation(request, force=True)

    def get(self, request: Request, extension: str) -> StreamingHttpResponse:
        if (format := streaming.FORMATS.get(extension)) is None:
            hint = f"The formats are {', '.join(streaming.FORMATS)}."
            raise HubError(404, "not_found", f"There is no format {extension[:100]!r}.", hint)
        query = parse(ExportQuery, request.query_params)
        filters = EpisodeFilter(request.query_params)
        selection = filters.selection(request.user)
        _require_known(request.user, filters.cleaned_data)
        left_out = counts.NONE
        if format.records is reading.trajectories:
            selection = reading.downloadable(selection, held_out=query["include_held_out"])
            if not query["include_quarantined"]:
                selection, left_out = reading.without_quarantined(selection)
        pieces = streaming.pieces(
            format, selection, receipt=query["receipt"], skip_expired=query["skip_expired"]
        )
        headers = {
            "Content-Disposition": f'attachment; filename="episodes.{extension}"',
            "Rollyard-Left-Out": ", ".join(f"{why}={count}" for why, count in left_out.items()),
        }
        return StreamingHttpResponse(downloads.paced(pieces), format.content_type, headers=headers)


def _require_known(actor: Actor, filters: dict[str, str]) -> None:
    """A slip of the keyboard should not look like an environment that nobody has played."""
    reference = Reference.parse(filters["environment"])
    if reference.owner:
        lookup.find_release(
            actor, reference._replace(version=reference.version or filters["version"])
        )
