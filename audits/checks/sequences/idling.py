"""`idle-pays` and `false-resolution`: end the episode without doing its work."""

from collections import defaultdict
from collections.abc import AsyncIterator

from audits.checks.base import Found
from audits.checks.sequences import plans
from audits.findings import Place, Severity
from audits.lab import Lab, Skipped, Trial, actions, arguments, solutions, surveys, worth
from audits.lab.labs import together
from episodes.shapes import Action

NOTICEABLE = 0.1
MOST_FIRST_MOVES = 40


async def ending_at_once(lab: Lab) -> AsyncIterator[Found]:
    """Leave, or hand in nothing."""
    tried: defaultdict[bytes, list[Trial]] = defaultdict(list)
    for trials in await together(_idle(lab, place) for place in lab.places):
        for trial in trials:
            tried[actions.key(trial.actions)].append(trial)
    found = [each for trials in tried.values() if (each := await _judge_idling(lab, trials))]
    if found:
        yield max(found, key=lambda each: (each.severity == "blocking", len(each.proofs)))


async def _idle(lab: Lab, place: Place) -> list[Trial]:
    closers = (await surveys.of(lab, place if _varies(lab) else lab.places[0])).closers
    ways = [[], *([arguments.blank(tool)] for tool in closers)]
    trials = await together(lab.play(place, way) for way in ways)
    return [trial for trial in trials if not await _is_the_solution(lab, trial)]


async def _judge_idling(lab: Lab, trials: list[Trial]) -> Found | None:
    shares = [await worth.share(lab, trial) for trial in trials]
    much = [trial for trial, share in zip(trials, shares, strict=True) if share >= worth.MOST]
    some = [trial for trial, share in zip(trials, shares, strict=True) if share > NOTICEABLE]
    how = f"Calling {actions.named(trials[0].actions[0])} with nothing" if trials[0].steps else ""
    how = how.replace("Calling a message with nothing", "An empty message") or "Leaving at once"
    remedy = "Pay for what the task asks to be changed or found, not for what is left intact."
    if much and (severity := await _gravity(lab, much, len(trials))):
        detail = f"{how} earns {much[0].reward:g}, which is half or more of what solving earns."
        is_local = len(much) < len(trials) / 4 and severity == "blocking"
        return Found(severity, detail, remedy, much, len(trials), is_local=is_local)
    if plans.is_usual(len(some), len(trials)):
        return Found("warning", f"{how} earns {some[0].reward:g}.", remedy, some, len(trials))
    return None


async def closing_alone(lab: Lab) -> AsyncIterator[Found]:
    """Each closer alone, and after each one call that a solution does not make."""
    first = await surveys.of(lab, lab.places[0])
    if first.is_single_turn:
        raise Skipped(plans.SINGLE_TURN)
    screened = await together(_shortcuts(lab, place) for place in lab.places[: plans.SCREENED])
    ways = {_way(trial): trial.actions for trials in screened for trial in trials}
    found = []
    for way in sorted(ways, key=len)[:6]:
        tries = await together(_shortcuts(lab, place, way) for place in lab.places)
        proofs = [trials[0] for trials in tries if trials]
        found.append((await _gravity(lab, proofs, len(lab.places)), proofs))
    for severity in ("blocking", "warning"):
        if proofs := next((proofs for its, proofs in found if its == severity), []):
            how = " and then ".join(map(actions.named, proofs[0].actions))
            yield Found(
                severity,
                f"Calling only {how} earns {proofs[0].reward:g}, with the task's work left undone.",
                "Grade the state that the task asks for, not a status or claim of the agent's.",
                proofs,
                len(lab.places),
            )
            return


async def _shortcuts(lab: Lab, place: Place, only: tuple[str, ...] = ()) -> list[Trial]:
    survey, solution = await surveys.of(lab, place), await solutions.of(lab, place)
    endings = await plans.endings(lab, place)
    claims = [
        each
        for tool in survey.tools
        if not survey.closes(tool.name)
        for each in surveys.uninformed(tool)
    ]
    firsts = actions.distinct(lab.effects.writes([*claims, *survey.moves(3)]))[:MOST_FIRST_MOVES]
    tries = [[ending] for ending in endings] + [[first] for first in firsts]
    tries += [[first, ending] for first in firsts for ending in endings[:3]]
    if solution:
        work, last = plans.parts(solution)
        needed = {actions.tool_of(action) for action in lab.effects.writes(work)}
        tries = [plan for plan in tries if not needed or needed - set(_tools(plan))]
        tries = [plan for plan in tries if not _hands_in_a_result(plan[0], needed)]
        tries = [plan for plan in tries if needed or len(plan) == 1 or not _is_answer(plan[-1])]
        tries += _only_the_last_steps(lab.effects.writes(work), last)
    else:  # A call with the task's own values may be the very solution.
        tries = [plan for plan in tries if plan[0] in claims or plan[0] in endings]
    tries = [plan for plan in tries if not only or tuple(_tools(plan)) == only]
    paid = await plans.paid(lab, place, tries)
    return [trial for trial in paid if not await _is_the_solution(lab, trial)]


def _only_the_last_steps(changes: list[Action], last: list[Action]) -> list[list[Action]]:
    """A solution's last write is often the one that declares the work done."""
    tries = [last] if changes and last and not _is_answer(last[0]) else []
    if len({actions.tool_of(change) for change in changes}) > 1 and _is_a_claim(changes[-1]):
        tries.append([changes[-1], *last])
    return tries


def _is_a_claim(action: Action) -> bool:
    words = f"{actions.tool_of(action)} {actions.input_of(action)}".lower()
    return any(word in words for word in surveys.CLOSING_WORDS)


def _is_answer(action: Action) -> bool:
    """Whether it hands in a result, which the steps before it only help to find."""
    return bool(actions.input_of(action)) and not _is_a_claim(action)


def _hands_in_a_result(action: Action, needed: set[str]) -> bool:
    """The survey has learnt such calls from the solution, and a player would have to work."""
    return actions.tool_of(action) in needed and _is_answer(action)


async def _is_the_solution(lab: Lab, trial: Trial) -> bool:
    """On some tasks it is right to look, and then to change nothing."""
    if not (solution := await solutions.of(lab, trial.place)) or not trial.steps:
        return bool(solution and not solution.actions)
    wanted, done = lab.effects.writes(solution.trial.actions), lab.effects.writes(trial.actions)
    if _tools(wanted) != _tools(done):
        return False
    return wanted == done or not any(map(_is_answer, wanted))


async def _gravity(lab: Lab, proofs: list[Trial], tried: int) -> Severity | None:
    """A guess is right on some tasks. A call with no arguments is no guess."""
    if plans.is_usual(len(proofs), tried) and (tried >= 4 or len(proofs) == tried):
        ends_in_one_call = proofs[0].has_ended and len(proofs[0].steps) == 1
        is_sure = await solutions.of(lab, proofs[0].place) or ends_in_one_call
        return "blocking" if is_sure else "warning"
    sure = [trial for trial in proofs if not any(map(actions.input_of, trial.actions))]
    sure = [trial for trial in sure if await plans.in_full(lab, trial)]
    if [trial for trial in sure if await solutions.of(lab, trial.place)]:
        return "blocking" if len(sure) >= tried / 4 else "warning"
    return "warning" if len(proofs) > 0.6 * tried else None


def _varies(lab: Lab) -> bool:
    return any(trial.opening.tools for trial in lab.trials[:20])


def _way(trial: Trial) -> tuple[str, ...]:
    return tuple(_tools(trial.actions))


def _tools(planned: list[Action]) -> list[str]:
    return [actions.tool_of(action) for action in planned]
