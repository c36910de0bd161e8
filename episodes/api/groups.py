from uuid import UUID

from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.parsing import parse
from episodes import groups
from episodes.quarantine import counts
from episodes.showing import representations

IN_COMMON = ("environment", "version", "variant", "split", "index", "seed")


class GroupQuery(serializers.Serializer[None]):
    include_flagged = serializers.BooleanField(default=False)


@api_view(["GET"])
@permission_classes([AllowAny])
def group(request: Request, id: UUID) -> Response:
    found = groups.find(request.user, id, **parse(GroupQuery, request.query_params))
    episodes = [
        representations.episode(episode) | {"quarantine": episode.quarantine}
        for episode in found.episodes
    ]
    return Response(
        {
            "id": str(found.id),
            **{name: episodes[0][name] for name in IN_COMMON},
            "status": found.status,
            "episodes": episodes,
            "rewards": found.rewards,
            "advantages": found.figures.advantages,
            "mean": found.figures.mean,
            "variance": found.figures.variance,
            "left_out": counts.of_reasons(found.left_out),
            "group_scores": found.scores,
            "group_scores_fault": representations.fault(found.scores_fault, found.episodes[0]),
            "page": f"/groups/{found.id}/",
        }
    )
