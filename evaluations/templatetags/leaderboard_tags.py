from urllib.parse import urlencode
from uuid import UUID

from django import template
from django.urls import reverse

from evaluations.leaderboards.averages import SuiteBoard, SuitePart, SuiteStanding
from evaluations.models import Member

register = template.Library()


@register.simple_tag
def episodes_of(evaluation: UUID, **filters: object) -> str:
    address = reverse("evaluation-episodes", args=[evaluation])
    return f"{address}?{urlencode(filters)}" if filters else address


@register.filter
def parts_in(row: SuiteStanding, board: SuiteBoard) -> list[tuple[Member, SuitePart | None]]:
    return list(zip(board.members, row.parts, strict=True))
