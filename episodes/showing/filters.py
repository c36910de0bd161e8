"""How a list of episodes is narrowed: on the page, in the API and in an export alike."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from packaging.utils import canonicalize_version

from accounts.models import Actor, User
from accounts.parsing import cleaned
from environments.lookup import Reference
from environments.models import Environment
from episodes.finding import texts
from episodes.finding.selections import Selection
from episodes.models import GRADED, Quarantine, Status


def _name(**options: Any) -> forms.CharField:
    return forms.CharField(max_length=200, required=False, **options)


def _choice(*choices: tuple[str, str], **options: Any) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[("", "Any"), *choices], required=False, **options)


class EpisodeFilter(forms.Form):
    text = _name()
    environment = _name()
    version = _name()
    variant = _name(strip=False)
    split = _name(strip=False)
    index = forms.IntegerField(label="Task", min_value=0, max_value=2**63 - 1, required=False)
    status = _choice(*Status.choices)
    reward_min = forms.FloatField(label="Reward from", required=False)
    reward_max = forms.FloatField(label="Reward to", required=False)
    reward_below = forms.FloatField(label="Reward below", required=False)
    reward = _choice(("none", "None given"))
    model = _name(strip=False)
    player = _name()
    group = forms.UUIDField(required=False)
    custom = _choice(("false", "Not custom"), ("true", "Custom"))
    quarantine = _choice(("any", "In quarantine"), *Quarantine.choices)

    def selection(self, actor: Actor) -> Selection:
        wanted = cleaned(self)
        facets: dict[str, Sequence[object]] = {}
        for name, values in self._facets(actor):
            facets[name] = [value for value in values if value in facets.get(name, values)]
        return Selection(
            actor,
            facets,
            index=wanted["index"],
            group=wanted["group"],
            rewards=self._rewards(),
            unrewarded=bool(wanted["reward"]),
            text=texts.fold(wanted["text"]),
            quarantined=[why for why in Quarantine.values if wanted["quarantine"] in (why, "any")],
        )

    def _facets(self, actor: Actor) -> Iterator[tuple[str, Sequence[object]]]:
        """A facet that comes twice has to meet both."""
        wanted = self.cleaned_data
        reference = Reference.parse(wanted["environment"])
        if wanted["environment"]:
            yield "environment", _environments(actor, reference)
        for version in filter(None, (reference.version, wanted["version"])):
            yield "version", [canonicalize_version(version)]
        for name in ("split", "model", "status"):
            if wanted[name]:
                yield name, [wanted[name]]
        if wanted["variant"]:
            yield "variant", [wanted["variant"].lower()]
        if wanted["player"]:
            players = User.objects.filter(username=wanted["player"].lower())
            yield "player", list(players.values_list("id", flat=True))
        if wanted["custom"]:
            yield "custom", [wanted["custom"] == "true"]
        if wanted["reward"]:
            yield "status", GRADED

    def _rewards(self) -> tuple[float, float] | None:
        low, high, below = (self.cleaned_data[f"reward_{end}"] for end in ("min", "max", "below"))
        if low is None and high is None and below is None:
            return None
        high = math.inf if high is None else high
        if below is not None:
            high = min(high, math.nextafter(below, -math.inf))
        return -math.inf if low is None else low, high


def _environments(actor: Actor, reference: Reference) -> list[int]:
    """A name without an owner means every environment of that name."""
    named = Environment.objects.visible_to(actor).filter(name=reference.name)
    if reference.owner:
        named = named.filter(owner__name=reference.owner)
    return list(named.values_list("id", flat=True))
