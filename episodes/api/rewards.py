from typing import Any
from uuid import UUID

import msgspec
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.parsing import parse
from episodes.models import Episode
from episodes.shapes import Json
from episodes.showing import representations, scores, spending, trajectories
from episodes.showing.scores import ShownScore, Sight

LARGEST_PAGE = 10_000
OUTCOME = ("id", "status", "reward", "success", "fault")


class RewardQuery(serializers.Serializer[None]):
    start = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=LARGEST_PAGE, default=LARGEST_PAGE)


@api_view(["GET"])
@permission_classes([AllowAny])
def reward(request: Request, id: UUID) -> Response:
    query = parse(RewardQuery, request.query_params)
    record = trajectories.find(request.user, id)
    sight = Sight.of(request.user, record.release)
    shown = representations.episode(record, for_writer=sight >= Sight.OPEN)
    stop = min(query["start"] + query["limit"], trajectories.length(record))
    scored = scores.shown(record, sight)
    parts = _parts(record, _by_step(record, query["start"], stop, scored))
    following = paging.next_start(request, stop, trajectories.length(record))
    return Response(
        {
            **{name: shown[name] for name in OUTCOME},
            "total": record.release.manifest.verifier.total,
            "scores": msgspec.to_builtins(scored),
            **({"warnings": warnings} if (warnings := scores.warnings(record)) else {}),
            **parts,
            **_settlement(record),
            "expired_at": record.expired_at,
            "next": None if record.expired_at else following,
        }
    )


@api_view(["GET"])
@permission_classes([AllowAny])
def usage(request: Request, id: UUID) -> Response:
    return Response(msgspec.to_builtins(spending.read(trajectories.find(request.user, id))))


def _parts(record: Episode, steps: list[Any] | None) -> Json:
    """Steps that made no reward go by another name, so that nobody adds them up to a score."""
    if record.reward is None:
        return {"steps": None, "partial_steps": steps}
    return {"steps": steps, "partial_steps": None}


def _settlement(record: Episode) -> Json:
    verdicts = [] if record.expired_at else record.opening.settling
    return {"settlement": verdicts[0].reward} if verdicts else {}


def _by_step(record: Episode, start: int, stop: int, scored: list[ShownScore]) -> list[Any] | None:
    stretch = record.steps.filter(seq__gte=start, seq__lt=stop).order_by("seq")
    steps: list[Any] = list(stretch.values("seq", "reward"))
    verdicts = scores.by_last_step(score for score in scored if not score.rescored_at)
    for step in steps:
        if ending := verdicts.get(step["seq"]):
            step["process"] = msgspec.to_builtins([verdict.part for verdict in ending])
    if len(steps) < stop - start:
        trajectories.recheck(record)
    return None if record.expired_at else steps
