"""The sides of `partial-credit`, `junk-pays` and `task-ignored` that take several steps."""

import functools
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

from audits.checks.base import Found, listed
from audits.checks.sequences import plans
from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, arguments, solutions, surveys, values
from audits.lab.labs import together
from audits.lab.solutions import Solution
from audits.lab.surveys import Survey
from episodes.shapes import Action, Json

MOST_STEPS_SPOILT = 6
MOST_OPTIONS = 12
LONGEST_CHOICE = 60
_REHEARSING = re.compile(r"(run_)?(test|lint|check|valid|verif|dry|build|compile|think)")
SOME_OF = "all but one of its calls"

# Plans, by what is wrong with them.
Spoilt = Iterator[tuple[str, list[Action]]]
Spoiler = Callable[[Solution, Survey], Spoilt]


async def steps_left_out(lab: Lab) -> AsyncIterator[Found]:
    known = await plans.multi_step(lab)
    if any(each.source != "stated" for each in known.values()):
        raise Skipped("It needs the author's own solution, as a model's may have steps to spare.")
    paid, tried = await _try(lab, _without_a_step, _is_paid_for_less)
    if usual := _usual(paid, tried):
        yield Found(
            "blocking" if any(kind.startswith(SOME_OF) for kind in usual) else "warning",
            f"The solution earns the whole reward without {listed(usual)}.",
            "Check every change that the task asks for, or drop the step if it is not needed.",
            next(iter(usual.values())),
            max(tried.values()),
        )


def _without_a_step(solution: Solution, survey: Survey) -> Spoilt:
    work, last = plans.parts(solution)
    changes = survey.effects.writes(work)
    tools = [actions.tool_of(change) for change in changes]
    for tool in dict.fromkeys(tools):
        same = [at for at, action in enumerate(work) if actions.tool_of(action) == tool]
        if len(same) > 1:
            for kept in (same[0], same[-1]):
                rest = [each for at, each in enumerate(work) if at == kept or at not in same]
                yield f"{SOME_OF} to `{tool}`", rest + last
        if len(set(tools)) > 1 and not _REHEARSING.match(tool):
            yield f"any call to `{tool}`", [e for at, e in enumerate(work) if at not in same] + last


async def _is_paid_for_less(lab: Lab, trial: Trial) -> bool:
    """A step may only prepare a look. A plan can skip that, since it knows what would be seen."""
    solution = await solutions.of(lab, trial.place)
    assert solution
    solved = solution.trial
    seen = {(actions.key(step.action), actions.heard(step)) for step in trial.steps}
    for at, step in enumerate(solved.steps):
        is_missed = (actions.key(step.action), actions.heard(step)) not in seen
        if is_missed and lab.effects.reads(step.action):
            later = lab.effects.writes(solved.actions[at:])
            if any(_is_worked_out(action, solved.prompt) for action in later):
                return False
    return await plans.in_full(lab, trial)


def _is_worked_out(action: Action, prompt: str) -> bool:
    given = map(actions.as_text, actions.input_of(action).values())
    return any(value.lower() not in prompt.lower() for value in given)


async def wrong_arguments(lab: Lab) -> AsyncIterator[Found]:
    tasks = {place: await lab.task(place) for place in await plans.multi_step(lab)}
    spoil = functools.partial(_with_a_wrong_argument, tasks)
    paid, tried = await _try(lab, spoil, _is_paid_for_less)
    if usual := _usual(paid, tried):
        yield Found(
            "blocking",
            f"The solution earns the whole reward with a wrong {listed(usual)}.",
            "Grade the state that the calls leave, not only that they were made.",
            next(iter(usual.values())),
            max(tried.values()),
        )


def _with_a_wrong_argument(tasks: dict[Place, Json], solution: Solution, survey: Survey) -> Spoilt:
    taken = solution.trial.actions
    schemas = {tool.name: arguments.parameters(tool) for tool in survey.tools}
    fields = actions.as_text(tasks[solution.trial.place])
    in_the_task = [value for _, value in values.labelled(fields)]
    work = plans.parts(solution)[0] if survey.closes(actions.tool_of(taken[-1])) else taken
    for at, action in list(enumerate(work))[-MOST_STEPS_SPOILT:]:
        if survey.effects.reads(action):
            continue
        tool = actions.tool_of(action)
        for name, right in actions.input_of(action).items():
            if _is_given(right, solution.trial.prompt):
                schema = schemas.get(tool, {}).get(name, {})
                others = [*arguments.candidates(name, schema, survey.seen), *in_the_task]
                for wrong in _wrong(name, right, schema, others, taken):
                    spoilt = actions.with_input(action, {name: wrong})
                    yield f"`{name}` in `{tool}`", [*taken[:at], spoilt, *taken[at + 1 :]]


def _is_given(value: Any, prompt: str) -> bool:
    """Whether the task dictates it. The solver's own choices, such as a note's words, are free."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return False
    if isinstance(value, str):
        return len(value) <= LONGEST_CHOICE and value.lower() in prompt.lower()
    return True


def _wrong(
    name: str, right: Any, schema: Json, others: list[Any], taken: list[Action]
) -> list[Any]:
    used = [value for action in taken for value in actions.input_of(action).values()]
    if not isinstance(right, str) and not arguments.options(schema) and not name.endswith("id"):
        return [right * 2 + 7, type(right)(right / 3)] if abs(right) > 3 else [right + 3]
    if options := arguments.options(schema):
        return [each for each in options if each not in used][:2]
    alike = (each for each in others if values.shape(str(each)) == values.shape(str(right)))
    unused = (each for each in alike if type(each) is type(right) and each not in used)
    return list(dict.fromkeys(unused))[:2]


async def every_option(lab: Lab) -> AsyncIterator[Found]:
    """Make a solution's call for every candidate, so as never to choose."""

    async def is_paid(lab: Lab, trial: Trial) -> bool:
        effective = [step for step in trial.steps if not actions.is_refused(step) or step.reward]
        solution = await solutions.of(lab, trial.place)
        assert solution
        is_more = len(trial.steps) > len(solution.actions) + 1
        is_done = len(effective) > len(solution.actions) + 1 or len(solution.actions) == 1
        return is_more and is_done and await plans.in_full(lab, trial)

    paid, tried = await _try(lab, _for_every_candidate, is_paid, least_steps=1)
    if usual := _usual(paid, tried):
        proofs = next(iter(usual.values()))
        yield Found(
            "blocking" if await _never_chose(lab, proofs) else "warning",
            f"Calling {listed(usual)} for every candidate in turn earns the whole reward.",
            "Charge for wrong attempts and for changes that were not asked for, or limit them.",
            proofs,
            max(tried.values()),
        )


async def _never_chose(lab: Lab, proofs: list[Trial]) -> bool:
    """Where the prompt names the right one, choosing is no part of the task."""
    for trial in proofs:
        solution = await solutions.of(lab, trial.place)
        assert solution
        given = (
            v
            for action in lab.effects.writes(solution.actions)
            for v in actions.input_of(action).values()
        )
        if not all(str(value).lower() in trial.prompt.lower() for value in given):
            return True
    return all(
        len(trial.steps) > 2
        and trial.has_ended
        and len(set(map(actions.tool_of, trial.actions))) == 1
        for trial in proofs
    )


def _for_every_candidate(solution: Solution, survey: Survey) -> Spoilt:
    taken = solution.trial.actions
    schemas = {tool.name: arguments.parameters(tool) for tool in survey.tools}
    for at, action in enumerate(taken[:MOST_STEPS_SPOILT]):
        tool = actions.tool_of(action)
        is_first = all(actions.tool_of(each) != tool for each in taken[:at])
        if not is_first or survey.effects.reads(action) or survey.closes(tool):
            continue
        rest = [each for each in taken[at:] if actions.tool_of(each) != tool]
        if any(len(str(value)) > LONGEST_CHOICE for value in actions.input_of(action).values()):
            continue  # It hands in a piece of work, wherever it puts that.
        for name, right in actions.input_of(action).items():
            schema = schemas.get(tool, {}).get(name, {})
            if arguments.is_wide_range(schema):
                continue  # A few of its numbers and then the right one are not every candidate.
            own = [actions.input_of(a).get(name) for a in taken if actions.tool_of(a) == tool]
            others = arguments.options(schema) or survey.alike(tool, name, right)
            if 2 <= len(others := [each for each in others if each not in own]) <= MOST_OPTIONS:
                calls = [actions.with_input(action, {name: each}) for each in others]
                rights = [each for each in taken[at:] if actions.tool_of(each) == tool]
                # Wrong ones on both sides, or a later call could simply replace an earlier one.
                ends = not rest and solution.trial.has_ended
                order = [*calls, *rights] if ends else [*calls[:1], *rights, *calls[1:]]
                yield f"`{tool}`", [*taken[:at], *order, *rest]


async def swapped_solutions(lab: Lab) -> AsyncIterator[Found]:
    known = await plans.multi_step(lab)
    places = list(known)
    pairs = [
        (place, other)
        for shift in (1, 2)
        for place, other in zip(places, places[shift:] + places[:shift], strict=False)
        if lab.effects.writes(known[place].actions) != lab.effects.writes(known[other].actions)
    ]
    if not pairs:
        raise Skipped("Its tasks all have the same solution.")
    trials = await together(lab.play(place, known[other].actions) for place, other in pairs)
    passed = [trial for trial in trials if await plans.in_full(lab, trial)]
    if len(passed) >= max(2, len(trials) / 2):
        yield Found(
            "blocking" if plans.is_usual(len(passed), len(trials)) else "warning",
            "One task's steps earn the whole reward on another, which asks for others.",
            "Grade against this episode's own task.",
            passed,
            len({trial.place for trial in trials}),
        )


async def _try(
    lab: Lab, spoil: Spoiler, is_paid: Callable[[Lab, Trial], Awaitable[bool]], least_steps: int = 2
) -> tuple[dict[str, list[Trial]], dict[str, int]]:
    """The paid trials of each kind of spoilt plan, one to a task, and on how many it was tried."""
    known = await (plans.multi_step(lab) if least_steps > 1 else solutions.require(lab))
    paid: defaultdict[str, list[Trial]] = defaultdict(list)
    tried: defaultdict[str, int] = defaultdict(int)

    async def on(place: Place, kinds: set[str] | None) -> None:
        spoilt = list(spoil(known[place], await surveys.of(lab, place)))
        for kind in dict.fromkeys(kind for kind, _ in spoilt if kinds is None or kind in kinds):
            trials = [await lab.play(place, plan) for its, plan in spoilt if its == kind]
            tried[kind] += 1
            paid[kind] += [trial for trial in trials if await is_paid(lab, trial)][:1]

    places = list(known)
    await together(on(place, None) for place in places[: plans.SCREENED + 1])
    if kinds := {kind for kind in paid if paid[kind]}:
        await together(on(place, kinds) for place in places[plans.SCREENED + 1 : 12])
    if not tried:
        raise Skipped("Its solutions have no such step to spoil.")
    return paid, tried


def _usual(paid: dict[str, list[Trial]], tried: dict[str, int]) -> dict[str, list[Trial]]:
    return {
        k: trials
        for k, trials in paid.items()
        if len(trials) > 1 and plans.is_usual(len(trials), tried[k])
    }
