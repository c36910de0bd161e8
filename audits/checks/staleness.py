"""`stale-read`: a read must show a write, whether or not something was read before it."""

import itertools
import re
from collections.abc import AsyncIterator
from typing import NamedTuple

from audits.checks.base import Found, listed
from audits.checks.sequences import plans
from audits.findings import Place, Severity
from audits.lab import Lab, Skipped, Trial, actions, solutions, surveys, values
from audits.lab.labs import together
from audits.lab.surveys import LOOKING, Survey
from episodes.shapes import Action

MOST_WRITES, QUICK_WRITES = 14, 5
MOST_READS = 9
READS_AT_ONCE = 3
# How often to read before the write, and after it. A limit on steps may leave room for few.
Rounds = tuple[tuple[int, int], ...]
ROUNDS: Rounds = (2, 4), (2, 1), (1, 1)


class Write(NamedTuple):
    before: list[Action]
    action: Action


class Stale(NamedTuple):
    severity: Severity
    how: str
    read: Action
    write: Action
    proofs: list[Trial]


async def reads_around_writes(lab: Lab) -> AsyncIterator[Found]:
    places = lab.places[: 2 if lab.scope.quick else 4]
    results = await together(_examine(lab, place) for place in places)
    if all(result is None for result in results):
        raise Skipped("It found no call that reads what another call writes.")
    found = [stale for result in results for stale in result or ()]
    for severity in ("blocking", "warning"):
        if same := [stale for stale in found if stale.severity == severity]:
            reads = listed(actions.named(stale.read) for stale in same)
            writes = listed(actions.named(stale.write) for stale in same)
            yield Found(
                same[0].severity,
                f"After {writes}, {reads} still shows what was there before. {same[0].how}",
                "Read from the state that writes change, or drop the cache on every write.",
                [trial for stale in same for trial in stale.proofs],
                len(places),
            )
            return


async def _examine(lab: Lab, place: Place) -> list[Stale] | None:
    survey = await surveys.of(lab, place)
    writes = list({actions.key(w): w for w in await _writes(lab, place, survey)}.values())
    found, has_tried = [], False
    for write in writes[: QUICK_WRITES if lab.scope.quick else MOST_WRITES]:
        reads = _reads(survey, write.action)
        for start in range(0, len(reads), READS_AT_ONCE):
            has_tried = True
            found += await _compare(lab, place, write, reads[start : start + READS_AT_ONCE])
        # A cache that expires after a few calls shows only when the calls are close together.
        for read in filter(lab.effects.reads, reads[:2] if not found else ()):
            found += await _compare(lab, place, write, [read], ((1, 1),))
    if has_tried and not found:
        found += await _one_write_behind(lab, place, survey)
    return found if has_tried else None


async def _one_write_behind(lab: Lab, place: Place, survey: Survey) -> list[Stale]:
    """A read that ignores a write, and shows its value once the same tool is called again."""
    solution = await solutions.of(lab, place)
    work = lab.effects.writes(plans.parts(solution)[0] if solution else survey.moves(2))
    for at, (first, second) in enumerate(itertools.pairwise(work[:MOST_WRITES])):
        if actions.tool_of(first) != actions.tool_of(second):
            continue
        own = _values(first) - _values(second)
        for read in filter(lab.effects.reads, _reads(survey, first)[:READS_AT_ONCE]):
            trial = await lab.play(place, [*work[:at], read, first, read, second, read], LOOKING)
            if len(said := [actions.heard(step) for step in trial.steps[at::2]]) == 3:
                is_shown_late = any(value in said[2] and value not in said[1] for value in own)
                if said[0] == said[1] and is_shown_late:
                    return [Stale("blocking", "It is one write behind.", read, first, [trial])]
    return []


def _values(action: Action) -> set[str]:
    return set(map(actions.as_text, actions.input_of(action).values()))


async def _writes(lab: Lab, place: Place, survey: Survey) -> list[Write]:
    solution = await solutions.of(lab, place)
    work = plans.parts(solution)[0] if solution else []
    own = [
        Write(work[:at], action) for at, action in enumerate(work) if lab.effects.writes([action])
    ]
    firsts = {actions.tool_of(write.action): write for write in reversed(own)}
    found = [*reversed(firsts.values()), *own[-1:]]
    found += [Write([], move) for move in lab.effects.writes(survey.moves(1))]
    # What undoes or amends a step can be done only after it.
    for write in firsts.values():
        done = [*write.before, write.action]
        found += [Write(done, echo) for echo in lab.effects.writes(survey.echoes(write.action))]
    found += [Write([], move) for move in lab.effects.writes(survey.moves(3))]
    return found


def _reads(survey: Survey, write: Action) -> list[Action]:
    """First those about what the write names. Any tool may be a read, whatever it is called."""
    named = set(map(actions.key, actions.input_of(write).values()))
    about = [
        m for m in survey.moves(40) if named & set(map(actions.key, actions.input_of(m).values()))
    ]
    found = actions.distinct([*survey.echoes(write), *about, *survey.moves(2)])
    found = [read for read in found if actions.tool_of(read) != actions.tool_of(write)]
    return sorted(found, key=lambda read: not survey.effects.reads(read))[:MOST_READS]


async def _compare(
    lab: Lab, place: Place, write: Write, reads: list[Action], rounds: Rounds = ROUNDS
) -> list[Stale]:
    """Read, write and read, against write and read."""
    sure = [read for read in reads if lab.effects.reads(read)]
    if len(reads) > 1 and len(sure) < len(reads):  # One that writes would disturb the others.
        groups = [*([sure] if sure else []), *([read] for read in reads if read not in sure)]
        return [stale for group in groups for stale in await _compare(lab, place, write, group)]
    for earlier, later in rounds:
        plan = [*write.before, *reads * earlier, write.action, *reads * later]
        warm = await lab.play(place, plan, LOOKING)
        if is_whole := len(warm.steps) == len(plan) and not (warm.has_ended or warm.fault):
            break
    if not is_whole:
        alone = (_compare(lab, place, write, [read]) for read in reads if len(reads) > 1)
        return [stale for some in await together(alone) for stale in some]
    cold = await lab.play(place, [*write.before, write.action, *reads], LOOKING)
    at = len(write.before) + len(reads) * earlier
    if len(cold.steps) <= len(write.before) + len(reads) or actions.is_refused(warm.steps[at]):
        return []
    said = [actions.heard(step) for step in warm.steps]
    said_cold = [actions.heard(step) for step in cold.steps[len(write.before) :]]
    found = []
    for number, read in enumerate(reads):
        old = said[len(write.before) + number : at : len(reads)]
        new = said[at + 1 + number :: len(reads)]
        steady = _Steady(old[0], old[-1])
        if (
            (earlier == 1 and not sure)
            or not steady.repeats(may_count=bool(sure))
            or not steady.same(old[0], new[0])
        ):
            continue
        is_same_write = bool(sure) or said[at] == said_cold[0]
        if is_same_write and not steady.same(old[0], said_cold[1 + number]):
            how = "It is fresh when nothing was read before the write."
            found.append(Stale("blocking", how, read, write.action, [warm, cold]))
        elif sure and not steady.same(old[0], new[-1]):
            if not await _changes_anyway(
                lab, place, write, reads, number, len(old) + len(new) + 1, steady
            ):
                how = "It catches up some reads later."
                found.append(Stale("blocking", how, read, write.action, [warm]))
        elif sure and _contradicts(read, new[-1], write.action):
            how = "It shows another value for the field that was set."
            is_needed = await _is_in_the_solution(lab, place, write)
            found.append(
                Stale("blocking" if is_needed else "warning", how, read, write.action, [warm])
            )
    return found


class _Steady:
    """Compares a read's answers, without the numbers that change on every call, such as a clock."""

    def __init__(self, first: str, second: str) -> None:
        self._first, self._second = _pieces(first), _pieces(second)
        pairs = enumerate(zip(self._first, self._second, strict=False))
        self._labels = {
            self._first[at - 1] for at, (one, other) in pairs if one != other and at % 2
        }

    def repeats(self, *, may_count: bool) -> bool:
        if may_count:
            return self.same("".join(self._first), "".join(self._second))
        return self._first == self._second

    def same(self, one: str, other: str) -> bool:
        return self._kept(one) == self._kept(other)

    def _kept(self, text: str) -> list[str]:
        pieces = _pieces(text)
        return [p for at, p in enumerate(pieces) if not (at % 2 and pieces[at - 1] in self._labels)]


def _pieces(text: str) -> list[str]:
    """Words and numbers in turn."""
    return re.split(r"(\d+(?:[.:]\d+)*)", text)


async def _changes_anyway(
    lab: Lab,
    place: Place,
    write: Write,
    reads: list[Action],
    number: int,
    times: int,
    steady: _Steady,
) -> bool:
    control = await lab.play(place, [*write.before, *reads * times], LOOKING)
    said = [actions.heard(step) for step in control.steps[len(write.before) + number :: len(reads)]]
    return not all(steady.same(said[0], each) for each in said)


def _contradicts(read: Action, shown: str, write: Action) -> bool:
    """Whether it has a field that the write set, on the record that the write names."""
    given = {name: actions.as_text(value) for name, value in actions.input_of(write).items()}
    asked = {actions.as_text(value) for value in actions.input_of(read).values()}
    if not re.match(
        r"set|update|change|edit|rename|assign|move|modify|write|put", actions.tool_of(write)
    ):
        return False
    if not (
        asked & set(given.values())
        or (not asked and any(value in shown for value in given.values()))
    ):
        return False
    fields = {label.lower() for label, _ in values.labelled(shown)}
    changes = {n.removeprefix("new_"): value for n, value in given.items() if value not in asked}
    if "value" in changes:
        name = (
            changes.get("field") or changes.get("key") or actions.tool_of(write).partition("_")[2]
        )
        changes = {name: changes["value"]}
    is_shown = (value.lower().removesuffix(".0") in shown.lower() for value in changes.values())
    return any(
        name.lower() in fields and not seen for name, seen in zip(changes, is_shown, strict=True)
    )


async def _is_in_the_solution(lab: Lab, place: Place, write: Write) -> bool:
    solution = await solutions.of(lab, place)
    return bool(solution and write.action in solution.actions)
