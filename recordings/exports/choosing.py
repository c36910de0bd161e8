"""Which recordings an export holds, and how many it leaves out."""

import dataclasses
from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db.models import Case, CharField, Count, Exists, OuterRef, Q, Subquery, Value, When
from django.db.models.lookups import In

from accounts.models import Actor
from accounts.names import normalise
from episodes.exports.reading import require_known, require_writer
from episodes.models import OPEN, Episode, Quarantine, Recurrence, Status, Ungraded, why_quarantined
from episodes.showing.filters import EpisodeFilter
from inference import lookup
from recordings.models import Recording, RecordingQuerySet
from recordings.outcomes import HELD_OUT, PENDING
from rollyard import HubError
from rollyard._quarantine import FLAGS

EXPIRED = "expired"
REASONS = (*Quarantine.values, PENDING, HELD_OUT, EXPIRED)
_LOOKUPS = {
    "recording": "id",
    "episode": "episode",
    "group": "episode__group",
    "evaluation": "episode__trial__evaluation",
}


@dataclass(frozen=True)
class Choice:
    actor: Actor
    matching: RecordingQuerySet
    # The reasons that do not keep a recording out of this export.
    overlooked: frozenset[str]

    def candidates(self) -> RecordingQuerySet:
        """Their outcomes have the last word, since those change while an export runs."""
        kept = self.matching.filter(expired_at=None)
        return kept if HELD_OUT in self.overlooked else kept.exclude(episode__held_out=True)

    def left_out(self) -> dict[str, int]:
        """How many recordings for each reason, as they stand now."""
        outcome = Episode.objects.filter(id=OuterRef("episode")).values_list(_why_not_trained())
        first = [When(expired_at__isnull=False, then=Value(EXPIRED))]
        if HELD_OUT not in self.overlooked:
            first.append(When(episode__held_out=True, then=Value(HELD_OUT)))
        why = Case(*first, default=Subquery(outcome), output_field=CharField())
        counts = Counter(dict(self.matching.values_list(why).annotate(Count("id"))))
        return {reason: 0 if reason in self.overlooked else counts[reason] for reason in REASONS}


def choose(
    actor: Actor,
    *,
    include_held_out: bool = False,
    include_quarantined: bool = False,
    include_pending: bool = False,
    model: str = "",
    **filters: Any,
) -> Choice:
    found = Recording.objects.visible_to(actor)
    for name in _LOOKUPS.keys() & filters.keys():
        id = filters.pop(name)
        _require_visible(actor, name, id)
        found = found.filter(**{_LOOKUPS[name]: id})
    if model:
        found = _of_model(actor, found, model)
    overlooked = [HELD_OUT] * include_held_out + [PENDING] * include_pending
    overlooked += Quarantine.values * include_quarantined
    found = _of_episodes(actor, found, filters, held_out=include_held_out)
    return Choice(actor, found, frozenset(overlooked))


def _require_visible(actor: Actor, name: str, id: object) -> None:
    """A slip of the keyboard should not look like something that was never recorded."""
    episodes = Episode.objects.visible_to(actor)
    named = {
        "recording": Recording.objects.visible_to(actor),
        "episode": episodes,
        "group": episodes,
        # By name, since evaluations are built on recordings.
        "evaluation": apps.get_model("evaluations", "Evaluation").objects.visible_to(actor),
    }[name]
    if not named.filter(**{"group" if name == "group" else "id": id}).exists():
        raise HubError(404, "not_found", f"There is no {name} {id}.", "Check the id.")


def _of_model(actor: Actor, among: RecordingQuerySet, text: str) -> RecordingQuerySet:
    """One that was removed too, as its recordings stay."""
    owner, _, name = map(normalise, text.rpartition("/"))
    named = Q(model__owner__name=owner or actor.get_username(), model__name=name)
    if not Recording.objects.visible_to(actor).filter(named).exists():
        lookup.find(actor, text)
    return among.filter(named)


def _of_episodes(
    actor: Actor, among: RecordingQuerySet, filters: dict[str, Any], *, held_out: bool
) -> RecordingQuerySet:
    selection = (form := EpisodeFilter(filters)).selection(actor)
    require_known(actor, form.cleaned_data)
    if held_out:
        require_writer(selection)
        selection = dataclasses.replace(selection, own_held_out=False)
    selected = Q(Exists(selection.episodes.filter(id=OuterRef("episode"))))
    return among.filter(selected if filters else selected | Q(episode=None))


def _why_not_trained() -> Case:
    """An outcome's `left_out`, for counting many episodes without reading their groups."""
    unsettled = Q(status__in=OPEN) | Q(fault_recurrence=Recurrence.PENDING)
    waits = Exists(Episode.objects.filter(unsettled, group=OuterRef("group")))
    unscored = Exists(Ungraded.objects.filter(group=OuterRef("group")))
    unranked = Q(status=Status.FAILED) & (Q(fault_provoked=False) | Q(group=None))
    return Case(
        When(Q(In(why_quarantined(), FLAGS)) | unranked, then=why_quarantined()),
        When(Q(status__in=OPEN) | Q(waits) | Q(unscored), then=Value(PENDING)),
        output_field=CharField(null=True),
    )
