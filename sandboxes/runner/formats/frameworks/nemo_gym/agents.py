"""The loops of NeMo Gym's agent servers, with the player in the model's place."""

import json
from typing import Any

from ....faults import VerifierFault
from ....wire import Json
from .. import plays
from ..plays import Outcome, Play
from . import outages, rows, sessions
from .sessions import Session

# A row may list these as tools, but they are the harness's to call.
_RESERVED = {"verify", "seed_session", "close_session", "aggregate_metrics", "reset", "step"}
_NEVER_A_REWARD = {"judge_failed", "judge_unparseable", "verifier_error"}
_NEVER_A_REWARD |= {"session_lost", "session_expired"}
RECEIVED = "Answer received."


class Agent(Play):
    first_route = "/seed_session"
    usual_turns: int | None = None
    tools: list[Json]

    def __init__(self, app: Any, row: Json, most_turns: int | None) -> None:
        self.row, self.most_turns = row, most_turns or self.usual_turns
        self.opening, self.tools = rows.opening(row), rows.tools(row)
        self.turns = 0
        self.session = Session(app, self.first_route, row)

    def close(self) -> None:
        self.session.close()

    def _next_turn(self, text: str | None, calls: list[Json]) -> list[Json]:
        """As items of the Responses API, with the calls last."""
        self.turns += 1
        made = [_call(call, f"call_{self.turns}_{number}") for number, call in enumerate(calls)]
        return [_speech(text or "", f"msg_{self.turns}"), *made] if text or not calls else made

    def _with_response(self, items: list[Json]) -> Json:
        request = self.row[rows.REQUEST]
        response = {
            "id": f"resp_{self.turns}",
            "object": "response",
            "created_at": 0,
            "model": "player",
            "status": "completed",
            "output": items,
            "parallel_tool_calls": request.get("parallel_tool_calls", True),
            "tool_choice": request.get("tool_choice", "auto"),
            "tools": request.get("tools") or [],
        }
        return self.row | {"response": response}


class Simple(Agent):
    """Calls go to the routes of their names. A turn with none is the last, and all are verified."""

    def __init__(self, app: Any, row: Json, most_turns: int | None) -> None:
        super().__init__(app, row, most_turns)
        self.transcript: list[Json] = []

    def turn(self, text: str | None, calls: list[Json]) -> list[Json]:
        items = self._next_turn(text, calls)
        self.transcript += items
        outcomes = [self._run(item) for item in items if item["type"] == "function_call"]
        if not calls or self.turns == self.most_turns:
            outcomes = outcomes or [Outcome(RECEIVED)]
            outcomes[-1].reward, outcomes[-1].finished = self._verify(), True
        return _answers(outcomes, calls)

    def settle(self) -> Outcome:
        return Outcome("", self._verify())

    def _run(self, call: Json) -> Outcome:
        name = call["name"]
        if name in _RESERVED or all(tool["name"] != name for tool in self.tools):
            outcome, output = plays.unknown_tool(name), '{"detail":"Not Found"}'
        else:
            reply = self.session.post(f"/{name}", json.loads(call["arguments"]))
            if reply.status >= 500:
                sessions.require_success(f"/{name}", reply)
            output = reply.text
            outcome = Outcome(output, error="input_validation" if reply.status == 422 else None)
        answer = {"type": "function_call_output", "call_id": call["call_id"], "output": output}
        self.transcript.append(answer)
        return outcome

    def _verify(self) -> float:
        with plays.grading(), outages.raised():
            verdict = self.session.ask("/verify", self._with_response(self.transcript))
        _require_valid(verdict)
        return plays.finite(verdict.get("reward"))


class Simulated(Simple):
    """One turn, whose calls are verified and never run."""

    usual_turns = 1

    def _run(self, call: Json) -> Outcome:
        return Outcome(RECEIVED)


class Gymnasium(Agent):
    """Each turn goes to the server whole, and has a reward of its own."""

    first_route = "/reset"
    usual_turns = 10

    def __init__(self, app: Any, row: Json, most_turns: int | None) -> None:
        super().__init__(app, row, most_turns)
        if observation := self.session.greeting.get("observation"):
            self.opening.append(plays.message("user", observation))

    def turn(self, text: str | None, calls: list[Json]) -> list[Json]:
        items = self._next_turn(text, calls)
        step = self.session.ask("/step", self._with_response(items) | self._receipt())
        _require_valid(step["info"])
        outputs = {each["call_id"]: each["output"] for each in step["info"].get("tool_outputs", ())}
        ids = [item["call_id"] for item in items if item["type"] == "function_call"]
        is_over = step["terminated"] or step["truncated"] or self.turns == self.most_turns
        said = step["observation"]
        outcomes = [Outcome(outputs.get(id, "Done.")) for id in ids] or [Outcome(said or "Done.")]
        outcomes[-1].reward, outcomes[-1].finished = plays.finite(step["reward"]), is_over
        following = [plays.message("user", said)] if said and calls else []
        return _answers(outcomes, calls) + following

    def _receipt(self) -> Json:
        wants_one = self.session.greeting["info"].get("supports_step_idempotency")
        return {"_ng_step_request_id": f"step-{self.turns}"} if wants_one else {}


KINDS: dict[str, type[Agent]] = {
    "simple_agent": Simple,
    "tool_simulation_agent": Simulated,
    "gymnasium_agent": Gymnasium,
}


def _require_valid(verdict: Json) -> None:
    """A server may say that its reward measures nothing, in any of several ways."""
    kind = verdict.get("failure_kind") or verdict.get("_ng_failure_class")
    masks = (each.get("mask_sample") for each in (verdict, verdict.get("instance_config") or {}))
    if any(masks) or verdict.get("_ng_failure_class") or kind in _NEVER_A_REWARD:
        reason = f"{kind or 'mask_sample'}: {verdict.get('failure_reason') or 'no reason given'}"
        fault = VerifierFault.of(RuntimeError(f"The server disowned its reward. {reason}"))
        fault.kind = "bad_reward"
        raise fault


def _answers(outcomes: list[Outcome], calls: list[Json]) -> list[Json]:
    if not calls:
        return [outcomes[0].message("user")]
    pairs = zip(outcomes, calls, strict=True)
    return [outcome.message("tool", call_id=call.get("id")) for outcome, call in pairs]


def _speech(text: str, id: str) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": id, "role": "assistant", "status": "completed"}
    return item | {"content": content}


def _call(call: Json, id: str) -> Json:
    item = {"type": "function_call", "id": id, "call_id": id, "status": "completed"}
    return item | {"name": call["tool"], "arguments": json.dumps(call["input"], ensure_ascii=False)}
