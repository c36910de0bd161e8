"""`load`: hold a rate of requests, and take the steps that went wrong again, slowly."""

import asyncio
import itertools
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from audits.checks.base import Found
from audits.findings import Place
from audits.lab import Lab, Skipped, Trial, actions, solutions, surveys
from audits.lab.labs import together
from episodes.shapes import Action

SECONDS, LONGEST_SECONDS, FEWEST_REQUESTS = 5, 60, 10
TASKS, MOST_STEPS, MOST_PLAYERS = 3, 24, 32
SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 4
NEARLY, TOLERATED = 0.8, 0.05
_OVERLOADED = re.compile(
    r"\b(429|50[234]|rate.?limit|too many|throttl|overload|timed? ?out|busy|unavailable|exhausted"
    r"|try again|slow down|locked|quota)",
    re.IGNORECASE,
)


class Pace:
    """Hands out the moments at which requests are due, evenly, for a bounded time."""

    def __init__(self, rate: float) -> None:
        self.rate, self.sent = rate, 0
        self._began = self._due = time.monotonic()
        self._end = self._began + min(max(SECONDS, FEWEST_REQUESTS / rate), LONGEST_SECONDS)

    @property
    def is_over(self) -> bool:
        return max(self._due, time.monotonic()) > self._end

    @property
    def reached(self) -> float:
        return self.sent / (self._end - self._began)

    async def wait(self) -> None:
        """Little of the time that was lost is made up for, since a burst is another rate."""
        due = max(self._due, time.monotonic() - 0.05)
        self._due, self.sent = due + 1 / self.rate, self.sent + 1
        await asyncio.sleep(due - time.monotonic())

    async def fall_behind(self) -> None:
        """Returns when a request is overdue, or the time is up."""
        while True:
            await asyncio.sleep(0.1)
            if self.is_over or time.monotonic() - self._due > 0.04:
                return


async def at_the_rate(lab: Lab) -> AsyncIterator[Found]:
    if (rate := lab.scope.rate) is None:
        raise Skipped("It needs a rate to hold. Give one with `--rate`.")
    if lab.manifest.harness.models:
        raise Skipped("Its steps call a model, and the audit puts no load on that.")
    places = lab.places[:TASKS]
    scripts = dict(zip(places, await together(_script(lab, p) for p in places), strict=True))
    trials = await _hold(lab, scripts, pace := Pace(rate))
    if troubled := await _only_under_load(lab, trials, rate):
        told = "fail" if troubled[0].fault else "are told that a tool is overloaded"
        yield Found(
            "blocking" if len(troubled) > TOLERATED * len(trials) else "warning",
            f"At {min(rate, pace.reached):.3g} requests a second, {len(troubled):,} of "
            f"{len(trials):,} episodes {told}. The same steps go well when they are taken slowly.",
            "Raise the limit that it runs into, or have the tool wait for its turn.",
            troubled,
            len(places),
        )
    elif pace.reached < NEARLY * rate:
        raise Skipped(
            f"Nothing failed, but only {pace.reached:.3g} requests a second were reached."
        )


async def _script(lab: Lab, place: Place) -> list[Action]:
    """It looks around for long enough to meet a limit, and then ends the episode."""
    survey, solution = await surveys.of(lab, place), await solutions.of(lab, place)
    closing = [each for tool in survey.closers for each in survey.accepted(tool.name)]
    ending = solution.actions if solution else closing[:1]
    looking = itertools.islice(itertools.cycle(survey.moves(1)), max(0, MOST_STEPS - len(ending)))
    return [*looking, *ending]


async def _hold(lab: Lab, scripts: dict[Place, list[Action]], pace: Pace) -> list[Trial]:
    """With the fewest players that keep up, so that each one's steps come as fast as they can."""
    turns, trials = itertools.cycle(scripts.items()), []

    async def play() -> None:
        while not pace.is_over:
            place, script = next(turns)
            trials.append(await _play(lab, place, script, pace.wait, lambda: pace.is_over))
            trials[-1].note(f"At {pace.rate:g} requests a second.")

    async def recruit(players: int) -> None:
        await pace.fall_behind()
        if players < MOST_PLAYERS and not pace.is_over:
            await together([play(), recruit(players + 1)])

    async with lab.room():
        await together([play(), recruit(1)])
    return trials


async def _only_under_load(lab: Lab, trials: list[Trial], rate: float) -> list[Trial]:
    pause = min(max(4 / rate, SHORTEST_PAUSE), LONGEST_PAUSE)
    suspects = sorted(filter(_troubles, trials), key=lambda trial: max(_troubles(trial)))
    longest = {trial.place: trial.actions[: max(_troubles(trial))] for trial in suspects}
    slow = (_play(lab, *each, lambda: asyncio.sleep(pause)) for each in longest.items())
    usual = {trial.place: _troubles(trial) for trial in await together(slow)}
    return [trial for trial in suspects if _troubles(trial) - usual[trial.place]]


async def _play(
    lab: Lab,
    place: Place,
    script: list[Action],
    wait: Callable[[], Awaitable[None]],
    is_over: Callable[[], bool] = lambda: False,
) -> Trial:
    await wait()
    async with lab.open(place, surveys.LOOKING) as trial:
        for action in script:
            if not trial.is_running or is_over():
                break
            await wait()
            await trial.step(action)
    return trial


def _troubles(trial: Trial) -> set[int]:
    """The steps that failed or sounded overloaded, from 1. The start is 0."""
    heard = enumerate(map(actions.heard, trial.steps), 1)
    overloaded = {number for number, text in heard if len(text) < 400 and _OVERLOADED.search(text)}
    return overloaded | ({len(trial.steps)} if trial.fault else set())
