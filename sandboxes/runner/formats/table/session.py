"""One question, and the one answer that it gets."""

import json
import socket

from ...faults import Refusal
from ...wire import Json
from . import questions, replies, verifiers
from .rules import BadTask, Rules

TOOL = "submit"
VERDICTS = {True: "Correct.", False: "Incorrect.", None: "This task has no answer to check."}

TAKEN = "Answer received."


class Session:
    def __init__(self, task: Json, rules: Rules) -> None:
        self.rules = rules
        try:
            self.question = questions.read(task, rules)
            self.checks = verifiers.checks(self.question, rules)
        except BadTask as error:
            raise Refusal(f"The task cannot be played: {error}") from None
        if not self.question.turns:
            raise Refusal(f"The task has no prompt. It belongs in {rules.prompt[-1]!r}.")

    def prompt(self, form: str) -> list[Json]:
        turns = self.question.turns
        if form == "messages":
            return [{"role": role, "blocks": _blocks(text)} for role, text in turns]
        return [{"role": "user", "blocks": _blocks(*(turn.text for turn in turns))}]

    def step(self, action: Json) -> list[Json]:
        if not action["calls"]:
            return [{"role": "user", **self._judge(action["text"] or "")}]
        messages: list[Json] = []
        for call in action["calls"]:
            if any(message.get("finished") for message in messages):
                result = _error("episode_finished", "Not run: an earlier call ended the episode.")
            else:
                result = self._use(call["tool"], call["input"])
            messages.append({"role": "tool", "call_id": call.get("id"), **result})
        return messages

    def first_tools(self) -> None:
        """They are the same for every task."""

    def changed_tools(self) -> None:
        """They never change."""

    def score_group(self, candidates: list[Json]) -> list[Json]:
        raise Refusal("A table scores each episode alone.")

    def solution(self) -> list[Json] | None:
        """A pattern is no answer. The hub tries the table's own column on any other verifier."""
        answers, options = self.question.answers, self.question.choices
        if not answers or self.rules.kind == "regex":
            return None
        right = (
            each.label for each in options if verifiers.judge(self.checks, each.label, self.rules)
        )
        is_worked = self.rules.kind != "exact" and replies.is_worked(answers[0])
        text = next(right, replies.final(answers[0]) if is_worked else answers[0])
        return [{"text": text, "calls": []}]

    def wait_for_data(self, connection: socket.socket, /) -> None:
        """Nothing runs between steps."""

    def close(self) -> None:
        """Nothing is held."""

    def _use(self, tool: str, arguments: Json) -> Json:
        if tool != TOOL:
            return _error("not_found", f"{tool!r} is not a valid tool. The only one is {TOOL!r}.")
        match arguments.get("answer"):
            case str(answer):
                return self._judge(answer)
            case int(answer) | float(answer):  # Models often leave the quotes off a number.
                return self._judge(json.dumps(answer))
        return _error("input_validation", "Tool input validation error: `answer` must be a string.")

    def _judge(self, reply: str) -> Json:
        if self.rules.kind not in verifiers.KINDS:
            return {"blocks": _blocks(TAKEN), "reward": None, "finished": True}
        right = verifiers.judge(self.checks, reply, self.rules) if self.checks else None
        reward = None if right is None else float(right)
        return {"blocks": _blocks(VERDICTS[right]), "reward": reward, "finished": True}


def _blocks(*texts: str) -> list[Json]:
    return [{"type": "text", "text": text} for text in texts]


def _error(reason: str, text: str) -> Json:
    return {"blocks": _blocks(text), "error": reason}
