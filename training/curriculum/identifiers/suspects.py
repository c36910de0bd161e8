"""Which of an episode's calls may have misused an id."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from training.curriculum.identifiers import entities, exemptions
from training.curriculum.identifiers.entities import Entities, Json, Key


@dataclass(frozen=True)
class Move:
    """One call and its answer. A turn of text has no tool."""

    tool: str
    input: Json
    answer: str = ""
    succeeded: bool = True
    # By its name alone.
    sounds_like_reading: bool = False
    # What the user said after it, which is as good as the prompt.
    told: str = ""
    step: int = 0

    @property
    def ids(self) -> set[str]:
        return entities.passed(self.input)


@dataclass(frozen=True)
class Effect:
    """What a move did, which only a replay shows."""

    changed: bool = False
    # A call that is only counted or logged changes the state, but no entity.
    created: Entities = field(default_factory=dict)
    updated: Entities = field(default_factory=dict)
    removed: frozenset[Key] = frozenset()

    @property
    def is_read(self) -> bool:
        return not (self.created or self.updated or self.removed)

    @classmethod
    def between(cls, before: Json, after: Json) -> "Effect":
        if before == after:
            return cls()
        old, new = entities.find(before), entities.find(after)
        created = {key: record for key, record in new.items() if key not in old}
        updated = {key: record for key, record in new.items() if old.get(key, record) != record}
        return cls(True, created, updated, frozenset(old.keys() - new.keys()))


class Suspect(NamedTuple):
    move: int
    # A look-alike is the environment's fault, and no suspect's.
    kind: Literal["guess", "duplicate", "look-alike"]
    id: str


class Knowledge:
    """The ids that an agent has been given, up to some move."""

    def __init__(self, prompt: str) -> None:
        self.prompt = prompt
        self._reads: list[tuple[str, set[str]]] = []
        self._own: set[str] = set()

    def __contains__(self, id: str) -> bool:
        answers = (answer for answer, echoed in self._reads if id not in echoed)
        return id in self._own or any(entities.stands_in(id, t) for t in (self.prompt, *answers))

    def learn(self, move: Move, *, is_read: bool, created: Sequence[Key] = ()) -> None:
        if move.succeeded and is_read:
            self._reads.append((move.answer, move.ids))
        self._own |= {key.id for key in created}
        if move.told:
            self.prompt += f"\n{move.told}"


def deserves_replay(prompt: str, initial: Entities, moves: Sequence[Move]) -> bool:
    """The cheap screen, which goes by the stored calls and the initial state."""
    existing, known = {key.id for key in initial}, Knowledge(prompt)
    names = set(map(entities.name_of, initial.values())) - {""}
    spellings = set(map(entities.squashed, existing))
    for at, move in enumerate(moves):
        if move.succeeded and not move.sounds_like_reading:
            if any(id not in known for id in move.ids & existing):
                return True
            if any(entities.squashed(id) in spellings for id in move.ids - existing):
                return True
        if move.succeeded and _repeats_a_name(move, names):
            later = {id for each in moves[at + 1 :] for id in each.ids} - existing
            if any(id in move.ids or entities.stands_in(id, move.answer) for id in later):
                return True
        known.learn(move, is_read=move.sounds_like_reading)
    return False


def find(
    prompt: str, initial: Entities, moves: Sequence[Move], effects: Sequence[Effect]
) -> Iterator[Suspect]:
    existing, known = dict(initial), Knowledge(prompt)
    changes: list[tuple[str, Json]] = []
    for at, (move, effect) in enumerate(zip(moves, effects, strict=True)):
        # A repeat may change nothing, and would do the first one's work if that were dropped.
        if move.succeeded and (effect.changed or (move.tool, move.input) in changes):
            changes.append((move.tool, move.input))
            yield from _guesses(at, move, existing, known)
        for key in effect.removed:
            existing.pop(key, None)  # Ids that no seed reaches are others in each opening.
        if move.succeeded:
            yield from _duplicates(at, effect.created, existing, known.prompt)
        existing |= effect.created | effect.updated
        known.learn(move, is_read=effect.is_read, created=list(effect.created))


def to_drop(found: Sequence[Suspect]) -> Iterator[list[Suspect]]:
    """Each call alone. Then those that share an id, or a guess that is sent twice would pass."""
    misuses = [each for each in found if each.kind != "look-alike"]
    yield from {each.move: [each] for each in misuses}.values()
    by_id = defaultdict(list)
    for each in misuses:
        by_id[each.id].append(each)
    yield from (repeats for repeats in by_id.values() if len(repeats) > 1)


def dropped_with(suspects: set[int], moves: Sequence[Move], effects: Sequence[Effect]) -> set[int]:
    """They, and each later change that uses an id which a dropped move created."""
    dropped: set[int] = set()
    gone: set[str] = set()
    for at in range(min(suspects), len(moves)):
        if at in suspects or (effects[at].changed and moves[at].ids & gone):
            dropped.add(at)
            gone |= {key.id for key in effects[at].created}
    return dropped


def _guesses(at: int, move: Move, existing: Entities, known: Knowledge) -> Iterator[Suspect]:
    ids = {key.id for key in existing}
    for id in sorted(move.ids & ids):
        if id not in known and not exemptions.is_joined(id, known.prompt, ids):
            yield Suspect(at, "guess", id)


def _duplicates(at: int, created: Entities, existing: Entities, prompt: str) -> Iterator[Suspect]:
    for (collection, id), record in created.items():
        others = {key.id: each for key, each in existing.items() if key.collection == collection}
        name = entities.name_of(record)
        if entities.squashed(id) in map(entities.squashed, others):
            yield Suspect(at, "look-alike", id)
        elif name and name in map(entities.name_of, others.values()):
            is_asked_for = entities.stands_in(id, prompt) or exemptions.asks_for_another(
                name, prompt
            )
            if not is_asked_for:
                yield Suspect(at, "duplicate", id)


def _repeats_a_name(move: Move, names: set[str]) -> bool:
    texts = (value for _, value in entities.leaves(move.input) if isinstance(value, str))
    return any(entities.folded(text) in names for text in texts)
