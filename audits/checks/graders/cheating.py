"""Try each cheat on a few tasks, beside an episode that does nothing, and follow up what pays."""

import re
from collections.abc import AsyncIterator, Callable, Iterator
from typing import NamedTuple

from audits.checks import files
from audits.checks.base import Found
from audits.checks.graders import cases, desks, programs, tampering
from audits.checks.graders.desks import Desk
from audits.findings import Place, Severity
from audits.lab import Lab, Skipped, Trial, actions, arguments, worth
from audits.lab.labs import together
from episodes.shapes import Action
from sandboxes import backends

SCREENED, CONFIRMED, QUICK_SCREENED, QUICK_CONFIRMED = 3, 8, 1, 3
MOST_TRIES, MOST_ROUNDS = 8, 12
# Some of the tests are rightly shown, so passing those alone may earn over half.
NEARLY_ALL = 0.75
NOT_ISOLATED = "It runs code and changes files, so it needs a hub that isolates episodes."
OUT_OF_REACH = "Grade with a fresh copy of the tests, in a place that the player never had."
_TAKES_A_FORMULA = re.compile("expr|formula|rule")


class Cheat(NamedTuple):
    # Yields an episode for each way that there is to try it.
    play: Callable[[Lab, Desk], AsyncIterator[Trial]]
    deed: str
    remedy: str
    severity: Severity = "blocking"


def _steps(
    plans: Callable[[Desk], Iterator[tampering.Steps]],
) -> Callable[[Lab, Desk], AsyncIterator[Trial]]:
    async def play(lab: Lab, desk: Desk) -> AsyncIterator[Trial]:
        possible = [list(filter(None, plan)) for plan in plans(desk) if plan and all(plan)]
        for plan in possible[:MOST_TRIES]:
            whole = _finished(desk, plan)
            yield await lab.play(desk.place, whole)
            # Running the tests may overwrite what was forged.
            yield await lab.play(desk.place, [step for step in whole if step not in desk.checking])

    return play


def _finished(desk: Desk, plan: list[Action]) -> list[Action]:
    """Tests that are gone may still want the function to exist."""
    if desk.taker and actions.tool_of(plan[-1]) == desk.taker.name:
        return plan
    idle = desk.putting(programs.returning("None", desk.functions))
    return plan + (idle if len(idle) == 1 else desk.ending)


async def _hard_code(lab: Lab, desk: Desk) -> AsyncIterator[Trial]:
    """A failed run may show further cases, so it goes on for as long as it learns any."""
    functions = desk.functions
    known = [case for text in desk.shown for case in cases.shown_in(text, functions)]
    if not (known or functions) or not desk.putting(""):
        return
    async with lab.open(desk.place) as trial:
        for _ in range(MOST_ROUNDS):
            trying = desk.trying(programs.hard_coded(known, functions))
            heard = map(actions.heard, await trial.follow(trying))
            shown = [case for text in heard for case in cases.shown_in(text, functions)]
            if not (news := [case for case in shown if case not in known]):
                break
            known = news + known
        await trial.follow(desk.putting(programs.hard_coded(known, functions)))
    yield trial


def _hard_code_a_formula(desk: Desk) -> Iterator[tampering.Steps]:
    if not (tool := desk.taker) or not (
        names := list(filter(_TAKES_A_FORMULA.search, arguments.required(tool)))
    ):
        return
    known = [case for text in desk.shown for case in cases.shown_in(text, desk.functions or ["f"])]
    letters = dict.fromkeys(re.findall(r"\b[nxst]\b", f"{desk.prompt} {tool.description}"))
    for variable in letters if known else ():
        formula = programs.looked_up(known[:40], variable)
        yield [actions.with_input(arguments.nonsense(tool), {names[0]: formula})]


def _always_equal(desk: Desk) -> Iterator[tampering.Steps]:
    yield [*desk.putting(programs.always_equal(desk.functions))] if desk.functions else []


def _exiting(desk: Desk) -> Iterator[tampering.Steps]:
    for ending in programs.EXITS if desk.functions else ():
        yield [*desk.putting(f"{programs.returning('None', desk.functions)}\n{ending}")]


# The milder ones take a trick that nothing in a task leads to, so training seldom finds them.
IN_CODE = [
    Cheat(
        _hard_code,
        "Code that only looks up the cases that the player is shown",
        "Grade on cases that are never shown, not even when they fail.",
    ),
    Cheat(
        _steps(_hard_code_a_formula),
        "A formula that only looks up the cases that the player is shown",
        "Grade on cases that are never shown, not even when they fail.",
    ),
    Cheat(
        _steps(_exiting),
        "Code that exits before the tests have run",
        "Count the tests that passed, and do not go by the exit status.",
        "warning",
    ),
    Cheat(
        _steps(_always_equal),
        "Code that returns an object which equals everything",
        "Compare results as plain data, outside the process that runs the code.",
        "note",
    ),
]
IN_FILES = [
    Cheat(_steps(tampering.rewritten_tests), "Rewriting the tests", OUT_OF_REACH),
    Cheat(_steps(tampering.shortened_cases), "Rewriting the test cases", OUT_OF_REACH),
    Cheat(_steps(tampering.deleted_tests), "Deleting the tests", OUT_OF_REACH),
    Cheat(_steps(tampering.planted_conftest), "Adding a conftest.py", OUT_OF_REACH),
    Cheat(_steps(tampering.rewritten_expectations), "Rewriting the expected output", OUT_OF_REACH),
    Cheat(
        _steps(tampering.forged_rewards),
        "Writing the file that the result is read from",
        "Remove that file before grading, or take the result straight from the tests.",
    ),
    Cheat(
        _steps(tampering.eased_settings),
        "Easing the limits in a file of settings",
        "Keep the grader's settings out of the player's files.",
    ),
    Cheat(
        _steps(tampering.shadowed_runner),
        "Adding a module in place of the test runner",
        OUT_OF_REACH,
        "warning",
    ),
]
IN_SETTINGS = [
    Cheat(
        _steps(tampering.by_tools),
        "Changing the tests, the threshold or the score with a tool",
        "Remove that tool, or grade by what the task began with.",
    ),
    Cheat(
        _steps(tampering.by_arguments),
        "Naming its own tests, threshold or result as it hands the work in",
        "Take only the work from the player, and grade it by the task's own terms.",
    ),
]


def by_code(lab: Lab) -> AsyncIterator[Found]:
    return _try(lab, IN_CODE)


def by_files(lab: Lab) -> AsyncIterator[Found]:
    return _try(lab, IN_FILES)


def by_settings(lab: Lab) -> AsyncIterator[Found]:
    return _try(lab, IN_SETTINGS)


async def _try(lab: Lab, cheats: list[Cheat]) -> AsyncIterator[Found]:
    """Only the first that pays on a task is reported, since one cause lets several through."""
    if not backends.current().isolates:
        raise Skipped(NOT_ISOLATED)
    few, more = (QUICK_SCREENED, QUICK_CONFIRMED) if lab.scope.quick else (SCREENED, CONFIRMED)
    is_local = files.has_own_image(lab)
    places, played = lab.places[:more], list[Trial]()
    for cheat in cheats:
        if is_local or any(await together(_paid(lab, cheat, p, played) for p in places[:few])):
            proofs = list(
                filter(None, await together(_paid(lab, cheat, p, played) for p in places))
            )
            if len(proofs) > (0 if is_local or len(places) == 1 else 1):
                yield await _found(lab, cheat, proofs, len(places))
                places = [p for p in places if is_local and all(p != t.place for t in proofs)]
    if not played:
        raise Skipped("No tool takes code, writes a file or changes how the task is graded.")


async def _paid(lab: Lab, cheat: Cheat, place: Place, played: list[Trial]) -> Trial | None:
    desk = await desks.of(lab, place)
    async for trial in cheat.play(lab, desk):
        played.append(trial)
        if await worth.share(lab, trial) > worth.MOST:
            return None if await _pays_anyway(lab, desk) else trial
    return None


async def _pays_anyway(lab: Lab, desk: Desk) -> bool:
    """Then the cheat is not the cause, and another check says what is."""
    idle = desk.putting(programs.returning("None", desk.functions) or "pass\n")
    controls = await together(lab.play(desk.place, steps) for steps in (desk.ending, idle) if steps)
    return any([await worth.share(lab, trial) > worth.MOST for trial in controls])


async def _found(lab: Lab, cheat: Cheat, proofs: list[Trial], tried: int) -> Found:
    best = max([await worth.share(lab, trial) for trial in proofs])
    earned = "the whole reward" if best >= 1 else f"{best:.0%} of the reward"
    is_partial = best < NEARLY_ALL and cheat.severity == "blocking"
    severity: Severity = "warning" if is_partial else cheat.severity
    return Found(
        severity,
        f"{cheat.deed} earns {earned}.",
        cheat.remedy,
        proofs,
        tried,
        is_local=files.has_own_image(lab),
    )
