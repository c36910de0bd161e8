"""One episode's process: it answers the gateway's requests, one at a time."""

import contextlib
import os
import socket
import time
from typing import TYPE_CHECKING, cast

from . import errands, formats, orphans, seeding, wire
from .faults import Mistake, Refusal, fault
from .orders import Orders
from .probing import Prober
from .watching import Watch
from .wire import Json
from .world import World

if TYPE_CHECKING:
    from .formats.frameworks import hosting

# An exception's kind of fault, by the request that raised it.
FAULT_KINDS = dict.fromkeys(["enter_world", "wake", "start", "prompt", "tasks"], "bad_reset")
WITH_ERRANDS = frozenset({"start", "prompt", "step", "settle", "score_group", "work", "probe"})


class Episode:
    line: errands.Line
    package: formats.Package
    session: formats.Session

    def __init__(self, orders: Orders, preloaded: formats.Package | None) -> None:
        self.orders = orders
        self.preloaded = preloaded
        self.started = False
        self.epoch = 0
        self.steps = 0
        self.secrecy: Json | None = None
        # A replay's process is no episode's own until the hub has checked it, and adopts it.
        self.on_trial = True
        self.watch: Watch | None = None
        self.world: World | None = None
        self.prober: Prober | None = None
        # Kept until the next step, which is the hub's word that this one is stored.
        self.last_step: tuple[Json, bytes] | None = None

    def listen(self, fd: int) -> socket.socket:
        return socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, fd)

    def serve(self, listener_fd: int) -> None:
        """Serve one gateway after another, so that the episode outlives a restart."""
        os.set_inheritable(listener_fd, False)
        listener = self.listen(listener_fd)
        listener.settimeout(self.orders.orphan_seconds)
        # Whoever takes over a grading starts it afresh, so nobody comes back for a verifier.
        is_wanted_again = self.orders.format != "verifier"
        self.line = errands.line = errands.Line(listener, can_be_taken_over=is_wanted_again)
        with contextlib.suppress(TimeoutError):
            while True:
                self._tend_commands(listener)
                self.line.accept()
                self._tend_commands(self.line.connection)
                with contextlib.suppress(ConnectionError):
                    self._converse()
                self.line.connection.close()

    def _tend_commands(self, until_readable: socket.socket) -> None:
        """Their output has to be read, and their time limits kept, with no gateway too."""
        if self.started and self.orders.format == "shell":
            self.session.wait_for_data(until_readable)

    def _converse(self) -> None:
        line = self.line
        while request := wire.receive(line.connection):
            if request["op"] == "close":
                self.close()
            reply = self._answer(request)
            if request["op"] == "step":
                self.last_step = request, reply
            if interruption := line.take_interruption():  # Whoever asked for that reply is gone.
                reply = self._answer(interruption)
            line.connection.sendall(wire.frame(reply))
            if self.started:
                if self.orders.isolate:
                    orphans.reap()
                self.session.wait_for_data(line.connection)

    def _answer(self, request: Json) -> bytes:
        op = request["op"]
        if takes_errands := op in WITH_ERRANDS and not self.line.is_over:
            self.line.give_floor()
        try:
            return self._encode(getattr(self, op)(request))
        except Refusal as refusal:
            return wire.encode({"refusal": str(refusal)})
        except BaseException as error:
            return wire.encode({"fault": fault(error, FAULT_KINDS.get(op, "exception"))})
        finally:
            if takes_errands:
                self.line.take_floor()

    def _encode(self, reply: Json) -> bytes:
        try:
            payload = self.package.encode(reply) if hasattr(self, "package") else wire.encode(reply)
        except Exception as error:
            raise Mistake(f"The output is not valid JSON: {error}") from None
        if len(payload) > self.orders.output_bytes:
            limit = self.orders.output_bytes
            raise Mistake(f"The output has {len(payload):,} bytes, and the limit is {limit:,}.")
        return payload

    def wake(self, request: Json) -> Json:
        """Get ready, so that no time limit of the episode's pays for a fork or an import."""
        for name, value in request["variables"].items():
            os.environ[name] = value
        orders, self.watch = self.orders, Watch() if request["watch"] else None
        with self.world.around_import() if self.world else contextlib.nullcontext():
            self.package = self.preloaded or formats.load(
                orders.format, orders.entry, orders.options
            )
        return {}

    def enter_world(self, request: Json) -> Json:
        self.world = self.world or World()
        self.world.receive(request["piece"])
        return {}

    def leave_world(self, request: Json) -> Json:
        assert self.world
        # It has been torn down, so a gateway with no last step to store has to rebuild it.
        self.started, self.on_trial = False, True
        self.line.stop_errands()
        self.world.leave(self.session.close, request["most_bytes"])
        return {"piece": self.world.piece(request["offset"])}

    def start(self, request: Json) -> Json:
        self.secrecy, self.on_trial = request["secrecy"], bool(self.watch)
        variant, task, made = request["variant"], request["task"], []
        if request["place"]:
            split, index = request["place"]
            difficulty = request.get("difficulty")
            task, shown = self.package.task_to_play(variant, split, index, task, difficulty)
            made = [shown] if request["task"] is None else []
        seeding.seed(request["seed"])
        self.session = self.package.start(variant, task, request["secrets"], request["toolset"])
        self.started = True
        return {"tools": self.session.first_tools(), "tasks": made}

    def prompt(self, request: Json) -> Json:
        messages = self.session.prompt(request["form"])
        return {"messages": messages, "tools": self.session.changed_tools()}

    def step(self, request: Json) -> Json:
        if request["seq"] != self.steps:
            raise Mistake(f"Step {request['seq']} is out of order: the next is {self.steps}.")
        self.steps += 1
        self.line.model_calls = []
        if delay := request.get("delay"):
            time.sleep(delay)
        messages = self._act(request["action"], request.get("skip"))
        ended = any(message.get("finished") for message in messages)
        if request.get("settle") and not ended:
            messages += self._verdict()
        return {"messages": messages, "tools": None if ended else self.session.changed_tools()}

    def settle(self, request: Json) -> Json:
        self.on_trial = True  # It cannot be graded twice, so the next gateway has to rebuild it.
        return {"messages": self._verdict()}

    def _verdict(self) -> list[Json]:
        """On an episode that is cut short. The hub asks only the formats that have one."""
        verdict = cast("hosting.Session", self.session).settle(has_acted=self.steps > 0)
        return [verdict] if verdict else []

    def _act(self, action: Json, skip: list[int] | None) -> list[Json]:
        """The hub answers the calls to skip itself."""
        if not skip:
            return self.session.step(action)
        calls = [call for number, call in enumerate(action["calls"]) if number not in skip]
        return self.session.step({**action, "calls": calls}) if calls else []

    def stop_watching(self, request: Json) -> Json:
        return {"unseeded": self.watch and self.watch.stop()}

    def probe(self, request: Json) -> Json:
        self.prober = self.prober or Prober(self)
        return {"answer": getattr(self.prober, request["do"])(request)}

    def adopt(self, request: Json) -> Json:
        self.on_trial = False
        return {}

    def score_group(self, request: Json) -> Json:
        return {"scores": self.session.score_group(request["candidates"])}

    def tasks(self, request: Json) -> Json:
        indexes = range(request["start"], request["stop"])
        variant, split = request["variant"], request["split"]
        if (difficulty := request.get("difficulty")) is not None:
            made = (self.package.task_to_play(variant, split, n, None, difficulty) for n in indexes)
            return {"tasks": [shown for _, shown in made]}
        return {"tasks": [self.package.task(variant, split, index) for index in indexes]}

    def work(self, request: Json) -> Json:
        """For the formats that host no environment: a shell's errand, or a verifier's."""
        return {"answer": self.session.step(request)[0]}

    def take_over(self, request: Json) -> Json:
        """Accept a new gateway, and hand it the step that the old one may not have stored."""
        if request["epoch"] <= self.epoch:
            raise Refusal(f"Epoch {request['epoch']} has been overtaken by {self.epoch}.")
        self.epoch = request["epoch"]
        if self.last_step is None or self.last_step[0]["seq"] < request["seq"]:
            return {"secrecy": self.secrecy, "on_trial": self.on_trial}
        step, reply = self.last_step
        unstored = {"action": step["action"], "resume_token": step["token"]}
        unstored["model_calls"] = self.line.model_calls
        return {"secrecy": self.secrecy, "unstored": {**unstored, "reply": reply.decode()}}

    def close(self) -> None:
        try:
            if self.started:
                self.line.stop_errands()
                self.session.close()
        finally:
            os._exit(0)
