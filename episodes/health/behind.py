"""The episodes behind one of the figures."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import get_args
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.urls import reverse

from accounts.models import Actor
from accounts.parsing import cleaned
from environments.models import Release
from episodes.finding import search
from episodes.finding.selections import NEWEST, Found, Position, Selection, microseconds
from episodes.health.reports import CauseRate, HealthPeriod
from episodes.health.sightings import OWN_SOURCES
from episodes.models import GRADED, Episode, Status
from episodes.shapes import FaultKind, FaultSource
from episodes.showing import listing

# The index knows no cause, so this many failures are read at a time to find those with one.
READ_AT_ONCE = 1000
# At the ends of the calendar, a moment may have no time in the hub's zone.
_IN_THIS_AGE = [
    MinValueValidator(datetime(1970, 1, 1, tzinfo=UTC)),
    MaxValueValidator(datetime(9999, 1, 1, tzinfo=UTC)),
]


def _choices(names: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


class Figure(forms.Form):
    source = forms.MultipleChoiceField(choices=_choices(get_args(FaultSource)), required=False)
    kind = forms.ChoiceField(choices=_choices(get_args(FaultKind)), required=False)
    since = forms.DateTimeField(required=False, validators=_IN_THIS_AGE)
    until = forms.DateTimeField(required=False, validators=_IN_THIS_AGE)
    after = forms.CharField(required=False)

    def clean_after(self) -> Position:
        try:
            return Position.parse(text) if (text := self.cleaned_data["after"]) else NEWEST
        except ValueError:
            raise forms.ValidationError("This is not a place in the list.") from None

    def page(self, actor: Actor, release: Release) -> listing.Page:
        wanted = cleaned(self)
        is_of_faults = wanted["source"] or wanted["kind"]
        facets = {
            "environment": [release.environment_id],
            "version": [release.canonical_version],
            "status": [Status.FAILED, *(() if is_of_faults else GRADED)],
            "custom": [False],
        }
        selection = Selection(actor, facets)  # type: ignore[arg-type]
        start = (
            min(wanted["after"], _position(wanted["until"])) if wanted["until"] else wanted["after"]
        )
        found = search.newest(selection, READ_AT_ONCE, start)
        if wanted["since"]:
            found = _down_to(found, _position(wanted["since"]))
        if is_of_faults:
            found = _caused_by(found, wanted["source"] or OWN_SOURCES, wanted["kind"])
        return listing.first_page(selection, found)


def _position(moment: datetime) -> Position:
    return Position(microseconds(moment), bytes(16))


def _down_to(found: Found, floor: Position) -> Found:
    matches = [match for match in found.matches if match.position >= floor]
    return Found(matches, found.reached if found.reached and found.reached > floor else None)


def _caused_by(found: Found, sources: Sequence[str], kind: str) -> Found:
    episodes = Episode.objects.filter(id__in=[UUID(bytes=match.id) for match in found.matches])
    episodes = episodes.filter(fault_source__in=sources, **{"fault_kind": kind} if kind else {})
    ids = {id.bytes for id in episodes.values_list("id", flat=True)}
    return Found([match for match in found.matches if match.id in ids], found.reached)


def address(
    release: Release,
    period: HealthPeriod | None = None,
    cause: CauseRate | None = None,
    faults: bool = False,
) -> str:
    query: dict[str, object] = {"version": release.version}
    if period:
        query |= {"since": period.since.isoformat(), "until": period.until.isoformat()}
    if cause:
        query |= {"source": cause.source, "kind": cause.kind}
    elif faults:
        query |= {"source": OWN_SOURCES}
    environment = release.environment
    page = reverse("health-episodes", args=[environment.owner.name, environment.name])
    return f"{page}?{urlencode(query, doseq=True)}"
