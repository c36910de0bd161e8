"""What one page of the token view holds."""

from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.utils.safestring import SafeString

from recordings.models import Recording
from recordings.tokenizing import copies
from recordings.tree import Tree
from recordings.viewing import drift
from recordings.viewing.markup import Markup
from recordings.viewing.outline import Family, Member, Run
from recordings.viewing.spelling import Vocabulary
from rollyard import HubError

TOKENS_A_PAGE, SEQUENCES_A_PAGE, MOST_DRIFTS_LISTED = 40_000, 200, 200
TOKENS_COMPARED = 8


class Spellings(NamedTuple):
    at: int
    own: SafeString
    other: SafeString


class View(NamedTuple):
    member: Member
    family: "Page[Member]"
    # How it and its parent go on from where they part.
    parting: Spellings | None
    # Where the page's tokens begin and end.
    start: int
    end: int
    runs: list[tuple[Run, SafeString]]
    # Of the whole sequence, and the first of those from this page on.
    drift_count: int
    drifts: list[Spellings]


def page(recording: Recording, tree: Tree, number: int, at: int) -> View:
    """The one that holds this token of this sequence. A place past the end means the last."""
    family = Family(tree)
    member = _member(family, number)
    ids = member.strand.calls[-1].ids().tolist()
    start = min(at, len(ids) - 1) // TOKENS_A_PAGE * TOKENS_A_PAGE
    end = min(start + TOKENS_A_PAGE, len(ids))
    vocabulary = Vocabulary(copies.renderer(recording.tokenizer).backend)
    drifts = drift.find(vocabulary, ids)
    markup = Markup(vocabulary, ids, drifts)
    listed = [each for each in drifts if each.end > start][:MOST_DRIFTS_LISTED]
    return View(
        member=member,
        family=Paginator(family.members, SEQUENCES_A_PAGE).page(number // SEQUENCES_A_PAGE + 1),
        parting=_parting(family, member, markup),
        start=start,
        end=end,
        runs=[(run, markup.run(run)) for run in family.runs(member, start, end)],
        drift_count=len(drifts),
        drifts=[
            Spellings(each.start, markup.few(ids[each.start : each.end]), markup.few(each.again))
            for each in listed
        ],
    )


def _member(family: Family, number: int) -> Member:
    if number >= len(family.members):
        hint = f"The last is {len(family.members) - 1}."
        raise HubError(404, "not_found", f"The recording has no sequence {number}.", hint)
    return family.members[number]


def _parting(family: Family, member: Member, markup: Markup) -> Spellings | None:
    if member.parent is None:
        return None
    own, other = (
        markup.few(each.strand.calls[-1].ids()[member.parts_at :][:TOKENS_COMPARED].tolist())
        for each in (member, family.members[member.parent])
    )
    return Spellings(member.parts_at, own, other)
