"""Find out, by trying, which calls a task accepts and which of them end it."""

import itertools
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from audits.findings import Place
from audits.lab import actions, arguments, solutions
from audits.lab.effects import Effects
from audits.lab.labs import Lab, remembered
from audits.lab.trials import Probe, Trial
from audits.lab.values import Seen, is_identifier, shape
from environments.variants import Tool
from episodes.shapes import Action, Json, Transition

# Each round can use what the one before it was shown.
ROUNDS = 3
TRIES, TRIES_WHILE_REFUSED, TRIES_OF_A_CLOSER = 4, 20, 1
STEPS_AN_EPISODE = 24
MOST_TOOLS = 20
SECONDS, QUICK_SECONDS = 10, 2
LOOKING = Probe(ungraded=True)
_CLAIMS = ("The issue is resolved, and the work is done.", "resolved", "done")
CLOSING_WORDS = (
    "resolve",
    "close",
    "done",
    "complete",
    "finish",
    "fixed",
    "success",
    "status",
    "mark",
)


@dataclass
class Survey:
    tools: list[Tool]
    effects: Effects
    seen: Seen = field(default_factory=Seen)
    trials: list[Trial] = field(default_factory=list)
    steps: defaultdict[str, list[Transition]] = field(default_factory=lambda: defaultdict(list))
    _replies_to_nonsense: dict[str, str] = field(default_factory=dict)

    @property
    def closers(self) -> list[Tool]:
        return [tool for tool in self.tools if self.closes(tool.name)]

    @property
    def is_single_turn(self) -> bool:
        return len(self.closers) == len(self.tools)

    def closes(self, tool: str) -> bool:
        """Whether it ends the episode whenever it is accepted."""
        ended = [actions.has_ended(s) for s in self.steps[tool] if _counts(s)]
        return bool(ended) and all(ended)

    def accepted(self, tool: str) -> list[Action]:
        """First those whose answer was not the one that nonsense gets."""
        steps = [step for step in self.steps[tool] if _counts(step)]
        return actions.distinct(step.action for step in sorted(steps, key=self._is_like_nonsense))

    def moves(self, each: int) -> list[Action]:
        """So many accepted calls of each tool that is no closer. All firsts come first."""
        lists = [self.accepted(t.name)[:each] for t in self.tools if not self.closes(t.name)]
        return [move for rank in itertools.zip_longest(*lists) for move in rank if move]

    def echoes(self, action: Action) -> list[Action]:
        """Calls of the other tools with this call's arguments, by name or else by type."""
        given, found = actions.input_of(action), []
        for tool in self.tools:
            if tool.name != actions.tool_of(action) and not self.closes(tool.name):
                usual = next(iter(self.accepted(tool.name)), arguments.nonsense(tool))
                for borrowed in _borrowed(given, arguments.parameters(tool)):
                    found.append(actions.with_input(usual, borrowed) if borrowed else usual)
        return found

    def variations(self, action: Action) -> list[Action]:
        """The same call with one argument changed, the last first, since that is often a value."""
        tool = next((each for each in self.tools if each.name == actions.tool_of(action)), None)
        schemas = arguments.parameters(tool) if tool else {}
        found: list[Action] = []
        for name, value in reversed(actions.input_of(action).items()):
            others = arguments.candidates(name, schemas.get(name, {}), self.seen)
            if isinstance(value, int | float) and not arguments.options(schemas.get(name, {})):
                others = [0, value + 1, -value]
            changed = (actions.with_input(action, {name: each}) for each in others if each != value)
            found += itertools.islice(changed, 3)
        return found

    def alike(self, tool: str, name: str, value: object) -> list[object]:
        """Values of the same look that this argument was seen to take, or that were shown."""
        taken = [actions.input_of(action).get(name) for action in self.accepted(tool)]
        is_named = isinstance(value, str) and is_identifier(value)
        shown = self.seen.fitting(name) if is_named else []
        fit = (each for each in (*taken, *shown) if shape(str(each)) == shape(str(value)))
        stem = re.sub(r"\d+", "", str(value))
        kept = (each for each in fit if each in taken or re.sub(r"\d+", "", str(each)) == stem)
        return list(
            {actions.key(each): each for each in kept if each != arguments.NONSENSE}.values()
        )

    def learn(self, step: Transition) -> None:
        tool = actions.tool_of(step.action)
        self.steps[tool].append(step)
        self.seen.read(actions.heard(step))
        if arguments.NONSENSE in str(actions.input_of(step.action)):
            self._replies_to_nonsense.setdefault(tool, _gist(step))
        elif self._is_news(step) and tool in self._replies_to_nonsense:
            self.seen.trust(actions.input_of(step.action))

    def untried(self, tool: Tool) -> Iterator[Action]:
        """One round's calls. What they are answered decides how many there are."""
        steps, news = self.steps[tool.name], 0
        tried = {actions.key(step.action) for step in steps}
        wanted = itertools.chain([arguments.nonsense(tool)], arguments.likely(tool, self.seen))
        fresh = (action for action in wanted if actions.key(action) not in tried)
        for number, action in enumerate(itertools.islice(fresh, TRIES_WHILE_REFUSED)):
            if news >= TRIES or (number >= TRIES_OF_A_CLOSER and self.closes(tool.name)):
                return
            tried.add(actions.key(action))
            yield action
            news += bool(steps) and self._is_news(steps[-1])

    def _is_news(self, step: Transition) -> bool:
        return not (actions.is_refused(step) or self._is_like_nonsense(step))

    def _is_like_nonsense(self, step: Transition) -> bool:
        return self._replies_to_nonsense.get(actions.tool_of(step.action)) == _gist(step)


@remembered
async def of(lab: Lab, place: Place) -> Survey:
    opened = await lab.play(place, (), LOOKING)
    survey = Survey(arguments.offered(opened.tools), lab.effects)
    survey.seen.read(opened.prompt)
    if solution := await solutions.of(lab, place):
        for step in solution.trial.steps:
            survey.seen.trust(actions.input_of(step.action))
            survey.learn(step)
    waiting: Iterator[Action] = (
        a for _ in range(ROUNDS) for tool in _readers_first(survey) for a in survey.untried(tool)
    )
    deadline = time.monotonic() + (QUICK_SECONDS if lab.scope.quick else SECONDS)
    while not opened.fault and (action := next(waiting, None)):
        async with lab.open(place, LOOKING) as trial:
            while action and trial.is_running:
                step = await trial.step(action)
                if (
                    step.seq
                    and actions.has_ended(step)
                    and not survey.closes(actions.tool_of(action))
                ):
                    waiting = itertools.chain([action], waiting)  # A limit may have ended it.
                    break
                survey.learn(step)
                may_go_on = trial.is_running and len(trial.steps) < STEPS_AN_EPISODE
                action = next(waiting, None) if may_go_on else None
        survey.trials.append(trial)
        if time.monotonic() > deadline and all(survey.steps[tool.name] for tool in survey.tools):
            break
    if place == lab.places[0]:
        await _learn_effects(lab, place, survey)
    else:
        await of(lab, lab.places[0])
    return survey


async def _learn_effects(lab: Lab, place: Place, survey: Survey) -> None:
    """Does a call change what is seen next? A placebo in its place shows what changes anyway."""
    prompt, moves = (await lab.play(place, (), LOOKING)).prompt, survey.moves(1)
    solution = await solutions.of(lab, place)
    solved = solution.trial.steps if solution else []
    reads = [move for move in moves if actions.sounds_like_reading(move)][:4]
    for move in [each for each in moves if not actions.sounds_like_writing(each)][:MOST_TOOLS]:
        tool = next(each for each in survey.tools if each.name == actions.tool_of(move))
        placebo = next((read for read in reads if read != move), arguments.nonsense(tool))
        about_it = list(filter(actions.sounds_like_reading, survey.echoes(move)))[:3]
        looks = actions.distinct([*about_it, *reads, move])
        seen = [await lab.play(place, [first, *looks], LOOKING) for first in (move, placebo)]
        with_it, without = ([actions.heard(step) for step in each.steps[1:]] for each in seen)
        # A solution's calls are sure not to have been refused, in whatever words.
        steps = [step for step in solved if actions.tool_of(step.action) == tool.name]
        steps = steps or [step for step in survey.steps[tool.name] if step.action == move]
        has_effect = with_it != without or _repeats_differently(seen[0], move, placebo)
        survey.effects.learn(steps, prompt, has_effect=has_effect)


def _repeats_differently(trial: Trial, move: Action, placebo: Action) -> bool:
    """For a tool that has no placebo but itself."""
    answers = {actions.heard(step) for step in trial.steps if step.action == move}
    return placebo == move and len(answers) > 1


def uninformed(tool: Tool) -> list[Action]:
    """Calls that say only that the work is done."""
    schemas, least = arguments.parameters(tool), arguments.nonsense(tool)
    needed = arguments.required(tool)
    texts = [n for n in needed if arguments.kind(schemas[n]) == "string"]
    texts = [name for name in texts if not arguments.options(schemas[name])]
    found = [actions.with_input(least, dict.fromkeys(texts, word)) for word in _CLAIMS if texts]
    first = found[0] if found else least
    for name in needed:
        found += [
            actions.with_input(first, {name: each}) for each in arguments.options(schemas[name])[:6]
        ]
    return found or [least]


def _borrowed(given: Json, schemas: dict[str, Json]) -> list[Json]:
    if same := {name: given[name] for name in schemas if name in given}:
        return [same]
    fitting = (
        {name: value}
        for name, schema in schemas.items()
        for value in given.values()
        if arguments.is_of(arguments.kind(schema), value) and not arguments.options(schema)
    )
    return list(itertools.islice(fitting, 2)) or [{}]


def _readers_first(survey: Survey) -> list[Tool]:
    def rank(tool: Tool) -> tuple[bool, int]:
        reads = actions.sounds_like_reading(actions.call(tool.name))
        return not reads, len(arguments.required(tool))

    return sorted(survey.tools, key=rank)


def _counts(step: Transition) -> bool:
    return actions.has_ended(step) or not actions.is_refused(step)


def _gist(step: Transition) -> str:
    """The answer, without the arguments that it repeats."""
    text = actions.heard(step).lower()
    for value in actions.input_of(step.action).values():
        text = text.replace(actions.as_text(value).lower() or "\0", "_")
    return text
