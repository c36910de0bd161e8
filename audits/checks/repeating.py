"""`nondeterministic` and `reset-leaks`: the same episode again, under other conditions."""

from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from audits.checks.base import Found, listed
from audits.checks.sequences import plans
from audits.findings import Place
from audits.lab import Lab, Probe, Skipped, Trial, actions, solutions, surveys
from audits.lab.labs import remembered, together
from episodes.runners import Faulted
from episodes.shapes import Action

HASH_SEEDS = (1, 2, 3)
SHARED = Probe(shared=True, ungraded=True)
TOURED = 14
REWARD = "the reward"


class Difference(NamedTuple):
    what: str
    first: Trial
    second: Trial


@remembered
async def scripts(lab: Lab, place: Place) -> list[list[Action]]:
    """The solution, and a tour of the tools that looks around before and after its writes."""
    survey, solution = await surveys.of(lab, place), await solutions.of(lab, place)
    stated = await solutions.stated(lab, place)
    solution = solution or (stated if isinstance(stated, solutions.Solution) else None)
    work, last = plans.parts(solution) if solution else ([], (await plans.endings(lab, place))[:1])
    changes = lab.effects.writes(survey.moves(2))
    reads = [move for move in survey.moves(3) if lab.effects.reads(move)][:6]
    tour = [*reads, *work[:6], *changes[:6], *reads[:3]][:TOURED]
    found = [[*work, *last], [*tour, *last], (await plans.endings(lab, place))[:1]]
    return list({actions.key(each): each for each in found if each}.values()) or [[]]


def differ(first: Trial, second: Trial) -> Difference | None:
    """The gravest way in which they do."""
    outcomes = [(t.reward, t.record.success, t.fault and t.fault.kind) for t in (first, second)]
    if outcomes[0] != outcomes[1] and not _is_rounding(first, second):
        return Difference(REWARD, first, second)
    if (first.opening.messages, first.opening.tools) != (
        second.opening.messages,
        second.opening.tools,
    ):
        return Difference("the prompt", first, second)
    for one, other in zip(first.steps, second.steps, strict=False):
        if [m.blocks for m in one.messages] != [m.blocks for m in other.messages]:
            return Difference(f"the answer to {actions.named(one.action)}", first, second)
    return None


def _is_rounding(first: Trial, second: Trial) -> bool:
    if first.reward is None or second.reward is None:
        return False
    return (
        first.record.success == second.record.success and abs(first.reward - second.reward) < 1e-9
    )


async def replays(lab: Lab) -> AsyncIterator[Found]:
    if lab.manifest.harness.models:
        raise Skipped("It calls a model, whose answers vary.")
    if not lab.manifest.state.rebuild:
        raise Skipped("Its manifest sets `rebuild = false`, so its tools are taken to be live.")
    ungraded = bool(lab.manifest.verifier.judges)
    places = lab.places[:12]
    if found := await _under(
        lab, places, [Probe(ungraded=ungraded)] * (1 if lab.scope.quick else 3)
    ):
        yield Found(
            "blocking" if found[0].what == REWARD else "warning",
            f"With the same seed and actions, {_changed(found)} came out differently.",
            "Draw from `random`, not from the system or the clock, or freeze `state.clock`.",
            _proofs(found),
            len(places),
        )
        return
    if found := await _under(lab, places, [Probe(unseeded=True, ungraded=ungraded)] * 2):
        yield Found(
            "warning",
            f"Only the hub's seeding keeps {_changed(found)} the same for one task.",
            "Seed a generator of its own from the task, so that other hosts repeat it too.",
            _proofs(found),
            len(places),
        )
    seeds = HASH_SEEDS[: 1 if lab.scope.quick else None]
    if found := await _under(lab, places, [Probe(hash_seed=n, ungraded=ungraded) for n in seeds]):
        yield Found(
            "warning",
            f"Under another hash seed, {_changed(found)} came out differently.",
            "Sort a set before using its order, and do not use `hash()`. The hub fixes the seed, "
            "and other hosts do not.",
            _proofs(found),
            len(places),
        )


async def _under(lab: Lab, places: list[Place], probes: list[Probe]) -> list[Difference]:
    async def compare(place: Place, probe: Probe) -> Difference | None:
        found = []
        for script in await _scripts_at(lab, place):
            first = await lab.play(place, script, Probe(ungraded=probe.ungraded))
            found.append(differ(first, await lab.play_again(place, script, probe)))
        return min(filter(None, found), key=lambda each: each.what != REWARD, default=None)

    for probe in probes:
        if found := list(filter(None, await together(compare(p, probe) for p in places))):
            return sorted(found, key=lambda each: each.what != REWARD)
    return []


async def _scripts_at(lab: Lab, place: Place) -> list[list[Action]]:
    """A survey of each task would cost more than it shows."""
    if place in lab.places[:4]:
        return await scripts(lab, place)
    solution = await solutions.of(lab, place)
    return [solution.actions] if solution else (await scripts(lab, lab.places[0]))[:1]


async def shared_process(lab: Lab) -> AsyncIterator[Found]:
    if lab.manifest.state.persist:
        raise Skipped("Its manifest declares that state persists.")
    if lab.manifest.format in ("table", "harbor") or lab.uses_models:
        raise Skipped("Its episodes have no code of their own to share, or call a model.")
    places = lab.places[: 2 if lab.scope.quick else 4]
    others = [*places[1:], places[0]]
    steady = await together(_steady_scripts(lab, place) for place in places)
    if not any(steady):
        raise Skipped("Its episodes differ even in processes of their own.")
    results = await together(_leak(lab, *each) for each in zip(places, steady, others, strict=True))
    if found := [result for result in results if result]:
        (when, first), *_ = found
        yield Found(
            "warning",
            f"When another episode runs {when} it in one process, {_changed(d for _, d in found)} "
            "changes. The hub gives each its own process, and other hosts do not.",
            "Keep state on the instance, and deep-copy what it takes from a class or a module.",
            [first.second, first.first],
            len(places),
            [difference.first.place for _, difference in found],
        )


async def _steady_scripts(lab: Lab, place: Place) -> list[list[Action]]:
    return [
        script
        for script in await scripts(lab, place)
        if not differ(
            await lab.play(place, script, SHARED), await lab.play_again(place, script, SHARED)
        )
    ]


async def _leak(
    lab: Lab, place: Place, steady: list[list[Action]], other: Place
) -> tuple[str, Difference] | None:
    has_shared = False
    for script in steady:
        alone = await lab.play(place, script, SHARED)
        theirs = [(other, each) for each in await scripts(lab, other)]
        theirs += [(place, each) for each in await scripts(lab, place)]
        for when, play in (("before", _after), ("beside", _beside)):
            for neighbours in (theirs[::-1], theirs[:1]):
                trial = await play(lab, place, script, neighbours)
                has_shared |= trial is not None
                if trial and (difference := differ(alone, trial)):
                    trial.note(f"Others ran {when} it there.")
                    return when, difference
    if steady and not has_shared:
        raise Skipped("No two of its episodes could be played in one process.")
    return None


Neighbours = list[tuple[Place, list[Action]]]


async def _after(lab: Lab, place: Place, script: list[Action], earlier: Neighbours) -> Trial | None:
    try:
        async with lab.open(earlier[0][0], SHARED) as host:
            await host.follow(earlier[0][1])
            await host.tear_down()
            for other, theirs in earlier[1:]:
                async with lab.open(other, SHARED, beside=host) as guest:
                    await guest.follow(theirs)
                    if guest.fault:
                        break
                    await guest.tear_down()
            async with lab.open(place, SHARED, beside=host) as trial:
                await trial.follow(script)
    except Faulted:  # An earlier one broke the process, which is for other checks to report.
        return None
    return trial


async def _beside(lab: Lab, place: Place, script: list[Action], others: Neighbours) -> Trial | None:
    other, theirs = others[0]
    try:
        async with lab.open(place, SHARED) as trial, lab.open(other, SHARED, beside=trial) as guest:
            for at, action in enumerate(script):
                await guest.follow(theirs[at : at + 1])
                await trial.follow([action])
    except Faulted:
        return None
    return trial


def _changed(found: Iterable[Difference]) -> str:
    return listed(difference.what for difference in found)


def _proofs(found: list[Difference]) -> list[Trial]:
    return [trial for difference in found for trial in (difference.first, difference.second)]
