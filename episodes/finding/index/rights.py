"""`Episode.objects.visible_to`'s rules, as either index needs them. Neither holds an audit's."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Q

from accounts import access
from accounts.models import Role
from environments.models import Environment
from episodes.finding.selections import Selection, microseconds


class Right(NamedTuple):
    environment: int
    written: bool
    # From when the actor may read others' episodes that are not held out.
    read_since: int | None


def of(selection: Selection) -> Iterator[Right]:
    actor = selection.actor
    visible = Environment.objects.visible_to(actor)
    if "environment" in selection.facets:
        visible = visible.filter(id__in=selection.facets["environment"])
    teams = Q(owner__in=access.owners(actor))
    written = Q(owner__in=access.owners(actor, Role.WRITER))
    rights = visible.annotate(reads=teams, writes=written)
    for id, opened, reads, writes in rights.values_list(
        "id", "episodes_public_since", "reads", "writes"
    ):
        since = microseconds(opened) if opened else None
        yield Right(id, bool(writes), 0 if reads else since)


def audience(environment: int, held_out: bool, player: int) -> str:
    """A term for who may read a document, so that a search need not pass the others."""
    return f"x{environment}x{player}" if held_out else f"x{environment}"
