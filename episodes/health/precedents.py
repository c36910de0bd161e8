"""Actions that did no harm in one episode are no bad request in another."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db.models import TextField
from django.db.models.functions import Cast, Length

from episodes.health.sightings import Sighting
from episodes.models import Step

# Longer ones are seldom sent twice, so they are not worth reading.
MOST_STEPS, MOST_CHARACTERS = 5, 2000
MOST_PRECEDENTS = 100

Actions = tuple[str, ...]


def harmless_elsewhere(faults: Iterable[Sighting], sound: Sequence[Sighting]) -> set[UUID]:
    """The faults whose every action is how one of the sound episodes began."""
    if not (short := [each for each in faults if each.step_count <= MOST_STEPS]):
        return set()
    sound = [each for each in sound if each.step_count][:MOST_PRECEDENTS]
    actions = _first_actions([*short, *sound])
    begun = {actions[each.id][:n] for each in sound for n in range(1, len(actions[each.id]) + 1)}
    # A verifier sees the whole episode, so a beginning proves nothing about it.
    whole = {actions[each.id] for each in sound if len(actions[each.id]) == each.step_count}
    return {
        each.id
        for each in short
        if len(actions[each.id]) == each.step_count
        and actions[each.id] in (whole if each.fault_source == "verifier" else begun)
    }


def _first_actions(episodes: list[Sighting]) -> defaultdict[UUID, Actions]:
    """Up to the first that is too long. A call's id is its sender's choice, and is left out."""
    steps = Step.objects.filter(episode__in=[each.id for each in episodes], seq__lt=MOST_STEPS)
    steps = steps.alias(size=Length(Cast("action", TextField()))).filter(size__lte=MOST_CHARACTERS)
    found: defaultdict[UUID, Actions] = defaultdict(tuple)
    for id, seq, action in steps.order_by("seq").values_list("episode", "seq", "action"):
        if seq == len(found[id]):
            calls = [call | {"id": None} for call in action["calls"]]
            found[id] += (json.dumps([action["text"], calls], sort_keys=True),)
    return found
