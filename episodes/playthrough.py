"""The rules of an episode. Limits, injected errors, faults and rewards are decided here.

Nothing here is stored. A live episode adds that, and a replay does without.
"""

import time
from typing import Literal

from environments import answers, lookup
from environments.variants import Tools
from episodes import errands, injection, unrun
from episodes.brokering import Broker
from episodes.budgets import Budget
from episodes.models import Episode, Opening, Snapshot, Status
from episodes.playables import Playable
from episodes.rewards.grading import Tally
from episodes.runners import Errand, Faulted, Reply
from episodes.secrecy import Secrecy, discreet
from episodes.shapes import Action, Fault, Injection, Json, Message, TextBlock, Transition
from episodes.shells import Shells
from episodes.starting.setups import Setup
from episodes.worlds import moving
from inference.calling import Caller
from sandboxes.forks import Fork

PromptForm = Literal["messages", "blocks"]

# Plain strings: these are compared and stored on every step.
RUNNING, FINISHED, TRUNCATED = Status.RUNNING.value, Status.FINISHED.value, Status.TRUNCATED.value
GRADING = Status.GRADING.value


class Playthrough:
    keeps_world = False  # A replay only finds out whether saving it would fail.

    def __init__(
        self,
        record: Episode,
        opening: Opening,
        playable: Playable,
        name: str = "",
        caller: Caller | None = None,
    ) -> None:
        self.record = record
        self.opening = opening
        self.playable = playable
        self.name = name or record.id.hex  # Its process's.
        self.tools = lookup.find_variant(playable.release, record.variant).tools
        self.tally = Tally(playable.release.manifest.verifier)
        self.budget = Budget.of(record.config)
        self.prompts: dict[PromptForm, list[Message]] = {}
        self.secrecy = Secrecy()
        self.used_at = time.monotonic()
        self.fork: Fork | None = None
        self.shells = Shells(self.name, record, playable)
        self.models = Broker(playable.release, caller)
        self.snapshot: Snapshot | None = None  # What it leaves in its world.
        self.patience = 1  # Multiplies the time limit.

    async def reset(self, setup: Setup, *, watch: bool = False) -> None:
        """Start the environment in a new process. Raises `Faulted`."""
        record, task, self.secrecy = self.record, setup.task, setup.secrecy
        request = {
            "op": "start",
            "variant": record.variant,
            "task": task.spec,
            "place": None if task.handed_back else (task.split, task.index),
            "seed": record.seed,
            "secrets": setup.secrets,
            "secrecy": self.secrecy,
            "toolset": record.config.get("toolset"),
            "difficulty": record.config.get("difficulty"),
        }
        await self.begin_process(setup, watch=watch)
        self.opening.model_calls = None
        reply = await self._ask_outside_steps(request)
        self._open_with(reply.tools)
        self.opening.task = next(iter(reply.tasks), self.opening.task)

    async def fetch_prompt(self, form: PromptForm) -> None:
        reply = await self._ask_outside_steps({"op": "prompt", "form": form})
        self._open_with(reply.tools)
        system = self.playable.release.manifest.harness.system_prompt
        messages = [Message("system", [TextBlock(system)])] if system else []
        self.prompts[form] = messages + reply.messages
        if self.opening.messages is None:
            self.opening.messages, self.opening.prompt_form = self.prompts[form], form
            self.opening.prompted_at = self.record.step_count
        elif self.opening.prompted_again_at is None:
            self.opening.prompted_again_at = self.record.step_count

    async def act(self, action: Action, token: str = "", *, wait: bool = True) -> Reply | Fault:
        """Run the next step. Without `wait`, injected delays take no time."""
        request = {"op": "step", "seq": self.record.step_count, "action": action, "token": token}
        planned = self._trouble(action)
        delay = sum(each.seconds for each in planned) if wait else 0
        if (skip := unrun.skipped(action.calls, planned)) or planned:
            request |= {"skip": skip, "delay": delay}
        calls = len(action.calls)
        if self.playable.settles and self._is_last(action):
            request["settle"], calls = True, max(1, calls) + 1
        try:
            reply = await self.ask(request, calls=calls, delay=delay)
        except Faulted as faulted:
            return faulted.fault
        return await self.save_if_last(action, reply) if self.record.writes_world else reply

    async def save_if_last(self, action: Action, reply: Reply) -> Reply | Fault:
        """Saving the world is part of the last step, which fails if that does."""
        if self._is_last(action) or any(message.finished for message in reply.messages):
            return await self.save_world() or reply
        return reply

    async def grade_as_it_stands(self) -> Fault | None:
        """Some formats reward only at their end, so one that is closed early is asked for that."""
        if not (self.playable.settles and self.fork):
            return None
        try:
            reply = await self._ask_outside_steps({"op": "settle"})
            self._count(reply.messages)
        except Faulted as faulted:
            self.opening.settlement = []
            return faulted.fault
        self.opening.settlement = reply.messages or None
        return None

    async def save_world(self) -> Fault | None:
        try:
            if self.record.writes_world and self.fork:
                self.snapshot = await moving.save(self.record, self.fork, keep=self.keeps_world)
        except Faulted as faulted:
            return faulted.fault
        return None

    def judge(self, action: Action, outcome: Reply | Fault) -> Transition:
        """Count a step, and end the episode if it did."""
        record, injected, place = self.record, self._trouble(action), self._place()
        is_last = self._is_last(action)
        seq, record.step_count = record.step_count, record.step_count + 1
        asked = self.models.take()
        try:
            if isinstance(outcome, Fault):
                raise Faulted(outcome)
            messages, injected = _answers(place, action, injected, outcome)
            reward = self._count(messages)
        except Faulted as faulted:
            self.break_off(faulted.fault)
            return Transition(seq, action, [], None, None, record.status, [], asked)
        self.tools = outcome.tools or self.tools
        if self.budget:
            self.budget.add(action, messages)
        if any(message.finished for message in messages):
            self.grade(FINISHED)
        elif is_last:
            self.grade(TRUNCATED)
        return Transition(
            seq, action, messages, outcome.tools, reward, record.status, injected, asked
        )

    def grade(self, status: str) -> None:
        self.record.status = status
        self.record.reward, self.record.success = self.tally.grade(finished=status == FINISHED)

    def break_off(self, fault: Fault) -> None:
        """End with no reward. If the hub killed it for a client that left, nobody is at fault,
        but nobody knows what the unfinished call would have earned either."""
        if self.fork and self.fork.was_killed and fault.source == "sandbox":
            self.record.status = Status.ABANDONED
        else:
            self.record.fail(self.fit_to_show(fault))

    def fit_to_show(self, fault: Fault) -> Fault:
        return discreet(self.secrecy.from_storage.struct(fault), self.playable.release.manifest)

    def hide_private_fields(self) -> None:
        """Before the mask, which could rename a field. Its index makes the whole task again."""
        if self.opening.task and self.record.index is not None:
            rules = self.playable.release.manifest.tasks
            self.opening.task = answers.without_private(rules, self.opening.task)

    async def ask(self, request: Json, calls: int = 1, delay: float = 0) -> Reply:
        assert self.fork
        seconds = self.record.config["step_timeout"] * (calls or 1) * self.patience + delay
        if calls > 1 or delay:
            self.fork.note_busy_for(seconds)
        self.models.take()  # Those of a request whose sandbox was lost.
        try:
            reply = await errands.attend(self.fork, request, seconds, self.run_errand)
            return self.secrecy.from_player.struct(reply)
        except Faulted as faulted:
            if faulted.fault.kind == "timeout" and self.playable.release.manifest.format == "table":
                faulted.fault.source = "verifier"  # Its only code, too starved to say so itself.
            raise
        finally:
            self.used_at = time.monotonic()

    async def run_errand(self, errand: Errand, during: str) -> object:
        assert self.fork
        if errand.kind != "model":
            return await self.shells.run(errand, may_refuse=during == "start")
        call = self.models.call(errand.request, self.secrecy.from_storage)
        return await errands.while_alive(self.fork, call)

    async def begin_process(self, setup: Setup, *, watch: bool) -> None:
        furnish = await moving.restorer(self.record) if self.record.world_id else None
        self.fork = await self.playable.fork(self.name, setup.variables, furnish, watch=watch)

    async def end_process(self) -> None:
        fork, self.fork = self.fork, None
        if fork:
            await self.playable.forks.end(fork)
        await self.shells.stop_all()

    async def _ask_outside_steps(self, request: Json) -> Reply:
        try:
            return await self.ask(request)
        finally:
            if asked := self.models.take():
                self.opening.model_calls = [*(self.opening.model_calls or ()), *asked]

    def _open_with(self, tools: Tools | None) -> None:
        self.tools = tools or self.tools
        if tools and self.record.step_count == 0:
            self.opening.tools = tools

    def _trouble(self, action: Action) -> list[Injection]:
        config = self.record.config
        if not (config["tool_error_rate"] or config["tool_delay_rate"]):
            return []
        # The terminal tool takes the agent's last word, which it has no turn left to repeat.
        terminal = self.tools.terminal_tool
        names = {tool.name for tool in self.tools.tools} - {terminal and terminal.name}
        return injection.plan(config, self._place(), action.calls, names)

    def _is_last(self, action: Action) -> bool:
        """Known before it runs, since some formats have to be told."""
        if self.record.step_count + 1 >= self.record.config["max_steps"]:
            return True
        if self.budget is None:
            return False
        return self.budget.is_spent_by(action, next(iter(self.prompts.values()), ()), self.tools)

    def _place(self) -> str:
        record = self.record
        return f"{record.seed}/{record.split}/{record.index}/{record.step_count}"

    def _count(self, messages: list[Message]) -> float | None:
        try:
            return self.tally.add(messages)
        except OverflowError as error:
            raise Faulted(Fault("environment", "bad_reward", str(error))) from None


def _answers(
    place: str, action: Action, planned: list[Injection], reply: Reply
) -> tuple[list[Message], list[Injection]]:
    skipped = unrun.skipped(action.calls, planned)
    expected = max(1, len(action.calls)) - len(skipped)
    answers, following = reply.messages[:expected], reply.messages[expected:]
    if len(answers) < expected or any(message.role == "tool" for message in following):
        raise Faulted(Fault("environment", "bad_transition", "Not every call got one answer."))
    if not (planned or skipped):
        return reply.messages, planned
    woven, injected = unrun.weave(place, action.calls, planned, answers)
    return woven + following, injected
